-- Remove what is about to be stored again. Trips stay until merge_trips.sql, and the new ones wait in `recut_trips`.
CREATE TEMP TABLE recut_trips AS
SELECT trip_id, object_id, traj, finished, start_ts, end_ts, source_trip_id, rule, file FROM $trips LIMIT 0;

DELETE FROM stpme_rejected_fixes WHERE rowid IN (FROM reopened_rejects);

DELETE FROM stpme_seams
USING reopened
WHERE trips_table = $table AND stpme_seams.object_id = reopened.object_id AND stpme_seams.trip_key = reopened.trip_key
    AND ts > make_timestamptz($earliest - 1) AND ts > start_ts AND ts < end_ts;
