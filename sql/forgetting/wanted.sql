-- One row for each trip that a part of a model learnt from, but for the object's; and an empty table for those found.
CREATE OR REPLACE TEMP TABLE wanted AS
SELECT fingerprint, object_id, coalesce(finished, true) AS finished
FROM (FROM query_table($records) UNION ALL BY NAME SELECT NULL::BOOLEAN AS finished WHERE false)
WHERE model = $model AND object_id IS DISTINCT FROM $object_id;

CREATE OR REPLACE TEMP TABLE found (
    trip_id VARCHAR, object_id VARCHAR, finished BOOLEAN, traj STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE)[]
);

SELECT count(*) AS trips, count(*) FILTER (finished) AS finished_trips FROM wanted;
