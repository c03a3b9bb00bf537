-- One row for each distinct trip of the source that has two usable fixes or more: its clean traj, a fingerprint
-- of those fixes, and reach_m, how far it gets from its origin. Rows are in no fixed order.
CREATE OR REPLACE TEMP TABLE training_trips AS
SELECT
    trip_id::VARCHAR AS trip_id,
    nullif(object_id::VARCHAR, '') AS object_id,
    coalesce(finished::BOOLEAN, true) AS finished,
    rule::VARCHAR AS rule,
    unnest(stpme_clean_trip($clock, traj))
FROM (FROM source UNION ALL BY NAME SELECT NULL AS trip_id, NULL AS object_id, NULL AS finished, NULL AS rule WHERE false);

-- A filter on the query above would make DuckDB clean each trip twice.
DELETE FROM training_trips WHERE traj IS NULL OR len(traj) < 2;

DELETE FROM training_trips
WHERE rowid IN (
    SELECT rowid
    FROM training_trips
    QUALIFY row_number() OVER (PARTITION BY fingerprint, trip_id, object_id ORDER BY finished DESC, rule) > 1
);
