-- One row for each unusable fix, with the columns of stpme_rejected_fixes.
CREATE TEMP TABLE unusable_fixes AS
SELECT
    ($files::VARCHAR[])[file + 1] AS file,
    problem AS reason,
    object_id,
    try(make_timestamptz(ts)) AS ts,
    lon,
    lat,
    given,
    nullif(trip_key, '') AS source_trip_id
FROM timed_fixes
WHERE problem NOT IN ('blank', 'empty');
