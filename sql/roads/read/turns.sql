-- One row for each turn that a model has counted trips on.
SELECT * EXCLUDE (model, probability) FROM stpme_road_turns WHERE model = $model AND trips > 0;
