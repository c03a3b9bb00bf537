-- Take up the longitudes from 180 to 360 in files that count that way: they have no negative ones, and either lie
-- mostly there or cross the date line. Elsewhere such a longitude is a glitch.
UPDATE fixes
SET lon = lon - 360, problem = NULL
WHERE problem = 'position out of range' AND lon > 180 AND lon < 360 AND abs(lat) <= 90 AND file IN (
    SELECT file
    FROM fixes
    WHERE file >= $first_file AND abs(lat) <= 90
    GROUP BY file
    HAVING min(lon) >= 0
        AND (2 * count_if(lon > 180) > count(*) OR (bool_or(lon BETWEEN 175 AND 180) AND bool_or(lon BETWEEN 180 AND 185)))
);
