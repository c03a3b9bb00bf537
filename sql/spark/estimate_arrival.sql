-- One row for each trajectory in a batch, with its arrival.
SELECT given.* EXCLUDE (traj), arrival
FROM (
    -- The NULL counts only where the batch has no such column.
    SELECT batch AS given, NULL AS object_id, estimate_arrival(traj, object_id := object_id, model := $model) AS arrival
    FROM batch
);
