-- One row for each quadtree cell that the spatial iterative grid partition splits (SIGP, Alg. 1 and 2). It starts only
-- from cells that hold points, so a stray fix stretches nothing, and stops at the level $finest.

-- Alg. 1: the finest level at which the points lie in at most d × d cells. A uniform grid stays at that level, so
-- there the sparsest hundredth of the points does not count: a few far trips would make every cell huge.
CREATE OR REPLACE TEMP TABLE first_level AS
SELECT coalesce(max(level) FILTER (cells <= $size * $size), min(level))
FROM (
    SELECT level, count(*) AS cells
    FROM (
        FROM cell_counts
        WHERE level <= $finest
        QUALIFY $split_at IS NOT NULL
            OR 100 * sum(points) OVER (PARTITION BY level ORDER BY points) > sum(points) OVER (PARTITION BY level)
    )
    GROUP BY level
);

-- Alg. 2: a cell with n points is split, and so were its ancestors, which hold no fewer.
CREATE OR REPLACE TEMP TABLE split_cells AS
SELECT cell_id, level FROM cell_counts WHERE level >= (FROM first_level) AND level < $finest AND points >= $split_at;
