-- As ordered_fixes.sql, for all objects, with their logs in any order. Sorting by text takes twice as long.
SELECT object_id, trip_key, file, ts, lon, lat, rule, origin, heading_deg, speed_mps
FROM log_fixes
ORDER BY hash(object_id, trip_key), ts;
