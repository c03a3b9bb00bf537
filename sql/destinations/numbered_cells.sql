-- One row for each cell of the model, with the number that kernels know it by. Numbers follow the quadtree, so the
-- cells under any ancestor are one range of them.
CREATE OR REPLACE TEMP TABLE numbered_cells AS
SELECT
    grid, cell_id, lon, lat, spread_m,
    (row_number() OVER (PARTITION BY grid ORDER BY cell_id << 2 * (24 - level)) - 1)::INTEGER AS number
FROM stpme_cells
WHERE model = $model;
