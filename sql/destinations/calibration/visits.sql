-- One row for each cell of a grid, by number: the steps into it or, in the grid 'destination', the trips that ended there.
SELECT coalesce(sum(visits), 0)::DOUBLE AS visits
FROM numbered_cells LEFT JOIN (FROM stpme_visits WHERE model = $model) USING (grid, cell_id)
WHERE grid = $grid
GROUP BY number
ORDER BY number;
