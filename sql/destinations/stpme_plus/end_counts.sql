-- One row for each quadtree cell with trip ends in it, from the grid's first level on, and whether SIGP splits it.
SELECT
    cell_id,
    points::DOUBLE AS ends,
    stpme_spread_m(points, x, y, xx, yy, y / points / 1e7) AS spread_m,
    cell_id IN (SELECT cell_id FROM split_cells) AS is_split
FROM cell_counts
WHERE level >= (FROM first_level)
ORDER BY cell_id;
