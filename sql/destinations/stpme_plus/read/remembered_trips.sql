-- One row for each remembered trip, in the order they began, with its cell by number.
SELECT object_id, number::BIGINT AS cell, traj
FROM stpme_remembered_trips
JOIN numbered_cells ON grid = 'destination' AND cell_id = destination_cell
WHERE model = $model
ORDER BY traj[1].ts, fingerprint, object_id;
