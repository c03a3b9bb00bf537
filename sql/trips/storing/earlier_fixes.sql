-- One row for each fix that the table has of the objects just read, on a trip or not, between two times.
CREATE OR REPLACE TEMP MACRO stpme_earlier_fixes(first_ts, last_ts) AS TABLE
SELECT object_id, coalesce(source_trip_id, '') AS trip_key, epoch_us(ts) AS ts, lon, lat
FROM (
    SELECT object_id, source_trip_id, unnest(traj, recursive := true)
    FROM $trips
    SEMI JOIN (SELECT DISTINCT object_id FROM fixes) USING (object_id)
    WHERE end_ts >= make_timestamptz(first_ts) AND start_ts <= make_timestamptz(last_ts)
    UNION ALL BY NAME
    SELECT object_id, source_trip_id, ts, lon, lat
    FROM stpme_rejected_fixes
    WHERE trips_table = getvariable('trips_table') AND rule IS NOT NULL
)
WHERE ts BETWEEN make_timestamptz(first_ts) AND make_timestamptz(last_ts);

SET VARIABLE trips_table = $table;
