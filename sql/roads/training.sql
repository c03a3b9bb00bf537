-- Choosing the trips that the road model learns from, and storing what it has learnt.

-- step: remove_known_trips
-- Removes the training trips that the model has been trained on.
-- reads: stpme_road_trips
-- changes: training_trips
-- parameters: $model
DELETE FROM training_trips WHERE fingerprint IN (SELECT fingerprint FROM stpme_road_trips WHERE model = $model);

-- step: sample
-- One row for each trip of a sample with about $most_fixes at most, shuffled in a way that the trips alone decide.
-- reads: training_trips
-- parameters: $most_fixes
SELECT traj
FROM training_trips
SEMI JOIN (
    SELECT fingerprint
    FROM (SELECT fingerprint, len(traj) AS fixes FROM training_trips)
    QUALIFY sum(fixes) OVER (ORDER BY fingerprint) - fixes < $most_fixes OR fingerprint = min(fingerprint) OVER ()
) USING (fingerprint)
ORDER BY fingerprint;

-- step: store_trips
-- Records the training trips: in place of the stored ones or, in an update, beside them.
-- reads: training_trips
-- changes: stpme_road_trips
-- parameters: $model, $is_update
DELETE FROM stpme_road_trips WHERE model = $model AND NOT $is_update;
INSERT INTO stpme_road_trips SELECT $model, fingerprint, object_id FROM training_trips ORDER BY ALL;

-- step: store_turns
-- Replaces the model's turns.
-- reads: learnt_turns
-- changes: stpme_road_turns
-- parameters: $model
DELETE FROM stpme_road_turns WHERE model = $model;
INSERT INTO stpme_road_turns SELECT $model, * FROM learnt_turns;

-- step: store_weights
-- Replaces the model's weights.
-- reads: learnt_weights
-- changes: stpme_road_weights
-- parameters: $model
DELETE FROM stpme_road_weights WHERE model = $model;
INSERT INTO stpme_road_weights SELECT $model, * FROM learnt_weights;

-- step: store_delays
-- Replaces the model's delays.
-- reads: learnt_delays
-- changes: stpme_road_delays
-- parameters: $model
DELETE FROM stpme_road_delays WHERE model = $model;
INSERT INTO stpme_road_delays SELECT $model, * FROM learnt_delays;

-- step: remove_learnt
-- Removes all that a model has learnt on its network.
-- changes: stpme_road_turns, stpme_road_weights, stpme_road_delays, stpme_road_trips
-- parameters: $model
DELETE FROM stpme_road_turns WHERE model = $model;
DELETE FROM stpme_road_weights WHERE model = $model;
DELETE FROM stpme_road_delays WHERE model = $model;
DELETE FROM stpme_road_trips WHERE model = $model;
