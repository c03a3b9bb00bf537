-- One row for each edge that each trajectory in a batch is likely to drive yet.
SELECT batch.* EXCLUDE (traj), route.* FROM batch, predict_route(traj, model := $model) AS route;
