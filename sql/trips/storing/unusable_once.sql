-- Leave out the unusable fixes that an earlier load of the same file has stored.
CREATE OR REPLACE TEMP TABLE unusable_fixes AS
FROM unusable_fixes
EXCEPT ALL
SELECT file, reason, object_id, ts, lon, lat, given, source_trip_id
FROM stpme_rejected_fixes
WHERE rule IS NULL AND trips_table = $table AND file IN (SELECT file FROM unusable_fixes);
