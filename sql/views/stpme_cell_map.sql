-- One row for each cell of each grid, ready to draw. It needs no function of stpme_db's and no recent DuckDB.
CREATE VIEW IF NOT EXISTS stpme_cell_map AS
SELECT
    model, grid, cell_id, lon, lat, min_lon, min_lat, max_lon, max_lat,
    format(
        '{{"type": "Feature", "properties": {{"cell_id": {4}}}, "geometry": {{"type": "Polygon", "coordinates": '
        || '[[[{0}, {1}], [{2}, {1}], [{2}, {3}], [{0}, {3}], [{0}, {1}]]]}}}}',
        min_lon, min_lat, max_lon, max_lat, cell_id
    ) AS geojson,
    fixes,
    coalesce(visits, 0) AS visits,
    coalesce(users, 0) AS users,
    entropy AS location_entropy,
    trip_entropy  -- the mean L-Z entropy of the trips that start in a state cell, or end in a destination cell
FROM stpme_cells
LEFT JOIN stpme_location_entropy USING (model, grid, cell_id)
LEFT JOIN (
    SELECT model, 'state' AS grid, cells[1] AS cell_id, avg(entropy) AS trip_entropy FROM stpme_sequences GROUP BY 1, 3
    UNION ALL
    SELECT model, 'destination', destination_cell, avg(entropy) FROM stpme_sequences GROUP BY 1, 3
) AS trips USING (model, grid, cell_id);
COMMENT ON VIEW stpme_cell_map IS 'One row for each cell, ready to draw: bounds, GeoJSON, counts and entropies.';
