-- One row for each cell of a grid, by number.
SELECT cell_id, lon, lat, spread_m FROM numbered_cells WHERE grid = $grid ORDER BY number;
