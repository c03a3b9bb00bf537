-- Makes the source the training_trips of all other objects, and counts those that are finished.
CREATE OR REPLACE TEMP TABLE source AS
SELECT trip_id, object_id, finished, traj FROM training_trips WHERE object_id IS DISTINCT FROM $object_id;

SELECT count(*) FILTER (finished) AS finished_trips FROM source;
