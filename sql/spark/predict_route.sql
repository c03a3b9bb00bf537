-- One row for each edge that each trajectory in a batch is likely to drive yet.
SELECT given.* EXCLUDE (traj), route.*
FROM
    -- The NULL counts only where the batch has no such column.
    (SELECT batch AS given, NULL AS object_id, object_id AS its_object FROM batch),
    predict_route(given.traj, object_id := its_object, model := $model) AS route;
