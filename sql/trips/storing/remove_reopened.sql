-- Remove what is about to be stored again.
DELETE FROM $trips WHERE rowid IN (FROM reopened_trips);
DELETE FROM stpme_rejected_fixes WHERE rowid IN (FROM reopened_rejects);

DELETE FROM stpme_seams
USING reopened
WHERE trips_table = $table AND stpme_seams.object_id = reopened.object_id AND stpme_seams.trip_key = reopened.trip_key
    AND ts > make_timestamptz($earliest - 1) AND ts > start_ts AND ts < end_ts;
