-- Finish the trips that were stored as unfinished, and have now been sent again as finished with no later fix.
UPDATE $trips SET finished = true, rule = 'trip_id'
WHERE rule = 'unfinished' AND (object_id, source_trip_id, end_ts) IN (FROM ended_logs);
