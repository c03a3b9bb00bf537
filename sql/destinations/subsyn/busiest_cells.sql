-- Keeps the d × d busiest cells of the grid 'state', since the model has a number for each pair of them.
DELETE FROM stpme_cells
WHERE model = $model AND grid = 'state' AND cell_id IN (
    SELECT cell_id
    FROM stpme_cells
    WHERE model = $model AND grid = 'state'
    QUALIFY row_number() OVER (ORDER BY fixes DESC, cell_id) > $size * $size
);
