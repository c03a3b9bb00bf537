-- One row for each grid of the model.
SELECT DISTINCT grid FROM stpme_cells WHERE model = $model ORDER BY grid;
