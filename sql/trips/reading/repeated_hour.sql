-- One row for each fix with a wall-clock time in or near an hour that came twice, in the order of their logs.
SELECT
    dense_rank() OVER (ORDER BY object_id, trip_key) AS log, ts, lon, lat, rowid AS row
FROM fixes
WHERE problem IS NULL AND is_wall AND ts BETWEEN $start - $margin AND $end + $margin
ORDER BY log, ts, lon, lat;
