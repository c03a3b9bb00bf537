-- One row for each of a model's weights; `attribute` becomes its place in the list $attributes.
SELECT * EXCLUDE (model) REPLACE (list_position($attributes, attribute) - 1 AS attribute, coalesce(forward, true) AS forward)
FROM stpme_road_weights
WHERE model = $model;
