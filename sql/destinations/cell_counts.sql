-- One row for each quadtree cell that holds points, at every level from $coarsest to $finest. Positions are summed
-- as whole ten-millionths of a degree, because a sum of doubles would depend on the order of the rows.
CREATE OR REPLACE TEMP TABLE cell_counts AS
WITH finest AS (
    SELECT cell_id, count(*) AS points, sum(x) AS x, sum(y) AS y, sum(x * x) AS xx, sum(y * y) AS yy
    FROM (
        SELECT stpme_quadtree_cell($finest, lon, lat) AS cell_id, (lon * 1e7)::BIGINT AS x, (lat * 1e7)::BIGINT AS y
        FROM points
    )
    GROUP BY cell_id
)
SELECT
    level,
    cell_id >> 2 * ($finest - level) AS cell_id,
    sum(points) AS points, sum(x) AS x, sum(y) AS y, sum(xx) AS xx, sum(yy) AS yy
FROM finest, generate_series($coarsest, $finest) AS levels (level)
GROUP BY ALL;
