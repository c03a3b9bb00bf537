-- One row for each cell of a grid, by number: its factor in Eq. 10. The paper divides by the entropy, which can be 0.
SELECT if($by_entropy, 1 / (1 + coalesce(entropy, 0)), 1) AS weight
FROM numbered_cells
LEFT JOIN (FROM stpme_location_entropy WHERE model = $model) USING (grid, cell_id)
WHERE grid = $grid
ORDER BY number;
