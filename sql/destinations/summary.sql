-- One row: what training read and made.
SELECT
    count(*) AS trips,
    (SELECT count(*) FROM source) - count(*) AS skipped_trips,
    sum(len(traj)) AS fixes,
    (SELECT count(*) FROM stpme_cells WHERE model = $model AND grid = 'state') AS state_cells,
    (SELECT count(*) FROM stpme_cells WHERE model = $model AND grid = 'destination') AS destination_cells
FROM training_trips;
