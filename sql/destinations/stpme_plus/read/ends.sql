-- One row for each destination cell, by number: where trips typically end in it, and its bounds. A few ends
-- understate the spread. `unit_m` is the scale on which the approach network places an end within the cell.
SELECT
    cell_id, fixes AS trips, cells.lon, cells.lat, sqrt(cells.spread_m ** 2 + (0.4 * side_m / fixes) ** 2) AS spread_m,
    greatest(cells.spread_m, side_m / 16) AS unit_m, min_lon, min_lat, max_lon, max_lat
FROM (SELECT *, (max_lat - min_lat) * 111195 AS side_m FROM stpme_cells) AS cells
JOIN numbered_cells USING (grid, cell_id)
WHERE model = $model AND grid = 'destination'
ORDER BY number;
