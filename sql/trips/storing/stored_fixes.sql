-- Fill `stored_fixes` from the trips and the rejected fixes of the reopened logs. Rows are picked by their small
-- columns first, so that only the trajectories wanted are read.
CREATE TEMP TABLE reopened_trips AS
SELECT row, trips.start_ts >= reopened.start_ts AND trips.start_ts < reopened.end_ts AS is_replaced
FROM (SELECT rowid AS row, object_id, source_trip_id, start_ts, end_ts FROM $trips) AS trips
JOIN reopened ON trips.object_id = reopened.object_id AND coalesce(source_trip_id, '') = trip_key
WHERE trips.end_ts >= make_timestamptz($earliest) AND trips.end_ts >= from_ts AND trips.start_ts <= to_ts;

CREATE TEMP TABLE reopened_rejects AS
SELECT rejects.rowid AS row, rejects.*, ts >= start_ts AND ts < end_ts AS is_replaced
FROM stpme_rejected_fixes AS rejects
JOIN reopened ON rejects.object_id = reopened.object_id AND coalesce(source_trip_id, '') = trip_key
WHERE ts >= make_timestamptz($earliest) AND ts BETWEEN from_ts AND to_ts AND trips_table = $table AND rule IS NOT NULL;

CREATE TEMP TABLE reopened_fixes AS
SELECT object_id, source_trip_id, rule, file, is_replaced, unnest(traj, recursive := true)
FROM (SELECT rowid AS row, object_id, source_trip_id, rule, file, traj FROM $trips)
JOIN reopened_trips USING (row)
UNION ALL BY NAME
SELECT object_id, source_trip_id, rule, file, is_replaced, ts, lon, lat, heading_deg, speed_mps FROM reopened_rejects;

CREATE TEMP TABLE stored_files AS
SELECT file, $files + row_number() OVER () - 1 AS number FROM (SELECT DISTINCT file FROM reopened_fixes);

INSERT INTO stored_fixes
SELECT number, object_id, trip_key, epoch_us(ts), lon, lat, stpme_rule(rule), is_replaced::UTINYINT, heading_deg, speed_mps
FROM (SELECT *, coalesce(source_trip_id, '') AS trip_key FROM reopened_fixes)
JOIN stored_files USING (file)
JOIN reopened USING (object_id, trip_key)
WHERE ts BETWEEN from_ts AND to_ts;

SELECT file FROM stored_files ORDER BY number;
