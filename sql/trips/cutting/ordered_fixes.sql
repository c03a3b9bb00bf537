-- One row for each fix of a range of objects, in the order of their logs. The last columns may be left unread.
SELECT object_id, trip_key, file, ts, lon, lat, rule, origin, heading_deg, speed_mps
FROM log_fixes
WHERE object_id >= getvariable('low') AND (object_id < getvariable('high') OR getvariable('high') IS NULL)
ORDER BY object_id, trip_key, ts;
