-- Moves from `wanted` to `found` the trips that are among the training_trips, and counts those still wanted.
INSERT INTO found
SELECT trip_id, object_id, finished, traj
FROM training_trips
WHERE (fingerprint, coalesce(object_id, '')) IN (SELECT (fingerprint, coalesce(object_id, '')) FROM wanted);

DELETE FROM wanted
WHERE (fingerprint, coalesce(object_id, '')) IN (SELECT (fingerprint, coalesce(object_id, '')) FROM training_trips);

SELECT count(*) AS trips, count(*) FILTER (finished) AS finished_trips FROM wanted;
