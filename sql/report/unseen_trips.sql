-- One row for each finished trip of the source that the model has not seen, and then their number.
CREATE TEMP TABLE unseen AS
SELECT trip_id, object_id, finished, traj
FROM training_trips
WHERE finished AND fingerprint NOT IN (SELECT fingerprint FROM stpme_sequences WHERE model = $model);

SELECT count(*) AS trips FROM unseen;
