-- One row for each fix with a wall-clock time in or near an hour that came twice, in the order of their logs. Those
-- that earlier loads stored count as the first rows. A fix that is among them takes the time that it has there.
CREATE OR REPLACE TEMP TABLE earlier AS
SELECT * REPLACE (ts + if(ts < $end - $before, $before, $after) AS ts), ts AS utc
FROM stpme_earlier_fixes($start::BIGINT - $before - $margin, $end::BIGINT - $after + $margin);

UPDATE fixes SET ts = utc, is_wall = false
FROM earlier
WHERE is_wall AND fixes.object_id = earlier.object_id AND fixes.trip_key = earlier.trip_key
    AND fixes.ts = earlier.ts AND fixes.lon = earlier.lon AND fixes.lat = earlier.lat;

SELECT dense_rank() OVER (ORDER BY object_id, trip_key) AS log, ts, lon, lat, file, row
FROM (
    SELECT object_id, trip_key, ts, lon, lat, -1 AS file, -row_number() OVER (ORDER BY utc DESC) AS row FROM earlier
    UNION ALL
    SELECT object_id, trip_key, ts, lon, lat, file, rowid
    FROM fixes
    WHERE problem IS NULL AND is_wall AND ts BETWEEN $start - $margin AND $end + $margin
)
ORDER BY log, ts, lon, lat;
