-- One row for each file of the sheet just read in which most fixes fail in a way that points to a wrong reading.
-- A file of a few rows counts only if it is the whole sheet.
WITH faults AS (
    SELECT
        file,
        CASE
            WHEN problem <> 'position out of range' THEN problem
            WHEN abs(lon) <= 90 AND abs(lat) <= 180 THEN 'swapped'
            WHEN greatest(abs(lon), abs(lat)) > 1000 THEN 'projected'
        END AS fault,
        count(*) AS fixes,
        min(coalesce(given, concat_ws(', ', lon, lat))) AS example
    FROM fixes
    WHERE file >= $first_file AND problem <> 'blank'
    GROUP BY ALL
),
sizes AS (
    SELECT file, count(*) AS size
    FROM fixes
    WHERE file IN (SELECT file FROM faults WHERE list_contains($faults, fault))
    GROUP BY file
)
SELECT file, fault, example
FROM faults JOIN sizes USING (file)
WHERE list_contains($faults, fault) AND 2 * fixes > size
    AND (size >= 10 OR 2 * (SELECT sum(fixes) FROM faults) > (SELECT count(*) FROM fixes WHERE file >= $first_file))
ORDER BY file
LIMIT 1;
