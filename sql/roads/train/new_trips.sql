-- Leaves in training_trips those that the model has not been trained on, and counts them.
DELETE FROM training_trips WHERE fingerprint IN (SELECT fingerprint FROM stpme_road_trips WHERE model = $model);
SELECT count(*) FROM training_trips;
