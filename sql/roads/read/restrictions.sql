-- One row for each forbidden turn of a model.
SELECT * EXCLUDE (model) FROM stpme_road_restrictions WHERE model = $model;
