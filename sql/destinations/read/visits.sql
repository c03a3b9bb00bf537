-- One row for each timeslot and each cell of a grid that was visited in it.
SELECT timeslot, number AS cell, visits::DOUBLE AS visits
FROM stpme_visits JOIN numbered_cells USING (grid, cell_id)
WHERE model = $model AND grid = $grid
ORDER BY timeslot, number;
