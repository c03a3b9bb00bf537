-- One row for each forbidden turn of a model; one that is forbidden to all has its own from edge as the edge before.
SELECT * EXCLUDE (model) REPLACE (
    coalesce(before_edge, from_edge) AS before_edge, coalesce(before_forward, from_forward) AS before_forward
)
FROM stpme_road_restrictions
WHERE model = $model;
