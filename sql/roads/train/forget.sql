-- Removes all that a model has learnt on its network.
DELETE FROM stpme_road_turns WHERE model = $model;
DELETE FROM stpme_road_weights WHERE model = $model;
DELETE FROM stpme_road_delays WHERE model = $model;
DELETE FROM stpme_road_trips WHERE model = $model;
