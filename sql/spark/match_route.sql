-- One row for each edge that each trajectory in a batch has driven.
SELECT batch.* EXCLUDE (traj), route.* FROM batch, match_route(traj, model := $model) AS route;
