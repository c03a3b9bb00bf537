-- One row for each trip just read that the source calls finished.
SELECT object_id, trip_key AS source_trip_id, make_timestamptz(max(ts)) AS end_ts
FROM log_fixes
GROUP BY object_id, trip_key
HAVING arg_max(rule, ts) = stpme_rule('trip_id');
