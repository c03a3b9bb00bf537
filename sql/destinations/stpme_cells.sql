-- One row for each cell of each grid: the leaves that the splits of split_cells.sql leave.
CREATE TABLE stpme_cells (
    model VARCHAR,
    grid VARCHAR,
    cell_id BIGINT,
    min_lon DOUBLE,
    min_lat DOUBLE,
    max_lon DOUBLE,
    max_lat DOUBLE,
    geometry GEOMETRY,
    level INTEGER,  -- in the quadtree; each level halves the side
    fixes BIGINT,  -- that the grid was drawn over: in the grid 'destination', the trips that ended here
    lon DOUBLE,  -- the mean of those fixes; the cell's middle if there are none
    lat DOUBLE,
    spread_m DOUBLE  -- their root mean square distance from that mean
);
COMMENT ON TABLE stpme_cells IS 'One row for each cell of each grid of each model.';

INSERT INTO stpme_cells BY NAME
WITH leaves AS (
    SELECT cell_id, level FROM cell_counts WHERE level = (FROM first_level)
    UNION ALL
    SELECT cell_id * 4 + quadrant, level + 1 FROM split_cells, range(4) AS quadrants (quadrant)
    EXCEPT
    FROM split_cells
),
bounded AS (
    SELECT *, unnest(stpme_cell_bounds(cell_id))
    FROM leaves LEFT JOIN cell_counts USING (cell_id, level)
    WHERE points > 0 OR $keep_empty
)
SELECT
    $model AS model, $grid AS grid, cell_id, min_lon, min_lat, max_lon, max_lat,
    format(
        'POLYGON (({0} {1}, {2} {1}, {2} {3}, {0} {3}, {0} {1}))', min_lon, min_lat, max_lon, max_lat
    )::GEOMETRY AS geometry,
    level,
    coalesce(points, 0) AS fixes,
    least(greatest(coalesce(x / points / 1e7, (min_lon + max_lon) / 2), min_lon), max_lon - 1e-9) AS lon,
    least(greatest(coalesce(y / points / 1e7, (min_lat + max_lat) / 2), min_lat + 1e-9), max_lat - 1e-9) AS lat,
    coalesce(stpme_spread_m(points, x, y, xx, yy, lat), 0) AS spread_m
FROM bounded
ORDER BY cell_id;
