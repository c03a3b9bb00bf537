-- One row: how many cells the model has.
SELECT count(*) FILTER (grid = 'state') AS state_cells, count(*) FILTER (grid = 'destination') AS destination_cells
FROM stpme_cells
WHERE model = $model;
