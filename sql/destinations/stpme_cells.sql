-- One row for each cell of each grid, by the spatial iterative grid partition (SIGP, Alg. 1 and 2). The partition
-- starts only from cells that hold points, so a stray fix stretches nothing, and stops at the finest level counted.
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
WITH start AS (
    -- Alg. 1: the finest level at which the points lie in at most d × d cells. A uniform grid stays at that level,
    -- so there the sparsest hundredth of the points does not count: a few far trips would make every cell huge.
    SELECT coalesce(max(level) FILTER (cells <= $size * $size), min(level)) AS first_level, max(level) AS last_level
    FROM (
        SELECT level, count(*) AS cells
        FROM (
            FROM cell_counts
            QUALIFY $split_at IS NOT NULL
                OR 100 * sum(points) OVER (PARTITION BY level ORDER BY points) > sum(points) OVER (PARTITION BY level)
        )
        GROUP BY level
    )
),
split AS (
    -- Alg. 2: a cell with n points is split, and so were its ancestors, which hold no fewer.
    SELECT cell_id, level FROM cell_counts, start
    WHERE level >= first_level AND level < last_level AND points >= $split_at
),
leaves AS (
    SELECT cell_id, level FROM cell_counts, start WHERE level = first_level
    UNION ALL
    SELECT cell_id * 4 + quadrant, level + 1 FROM split, range(4) AS quadrants (quadrant)
    EXCEPT
    FROM split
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
    coalesce(sqrt((xx * points - x * x) * cos(radians(lat)) ** 2 + (yy * points - y * y)) / points, 0)
        / 1e7 * 111195 AS spread_m
FROM bounded
ORDER BY cell_id;
