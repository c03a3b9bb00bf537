-- One row for each destination cell, by number: where trips typically end in it, and its bounds. `unit_m` is the
-- scale on which the approach network places an end within the cell.
SELECT
    cell_id, fixes AS trips, cells.lon, cells.lat, cells.spread_m,
    greatest(cells.spread_m, (max_lat - min_lat) * 111195 / 16) AS unit_m, min_lon, min_lat, max_lon, max_lat
FROM stpme_cells AS cells JOIN numbered_cells USING (grid, cell_id)
WHERE model = $model AND grid = 'destination'
ORDER BY number;
