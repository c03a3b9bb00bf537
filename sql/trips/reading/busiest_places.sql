-- One row for each of the places, of about 10 km, with the most usable fixes, from one fix in `$every`. These decide
-- the time zone, so the sample is drawn by a Lehmer generator's step and not by DuckDB's hash, which may change.
SELECT min(lon), arg_min(lat, (lon, lat))
FROM fixes
WHERE problem IS NULL AND (ts + (lon * 1e7)::BIGINT) % 2147483647 * 48271 % 2147483647 % $every = 0
GROUP BY round(lon, 1), round(lat, 1)
ORDER BY count(*) DESC, 1, 2
LIMIT 20;
