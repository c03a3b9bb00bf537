-- One row for each cell at the level $finest that holds points. Positions are summed as whole ten-millionths of a
-- degree, because a sum of doubles would depend on the order of the rows.
CREATE OR REPLACE TEMP TABLE finest_counts AS
SELECT cell_id, count(*) AS points, sum(x) AS x, sum(y) AS y, sum(x * x) AS xx, sum(y * y) AS yy
FROM (
    SELECT stpme_quadtree_cell($finest, lon, lat) AS cell_id, (lon * 1e7)::BIGINT AS x, (lat * 1e7)::BIGINT AS y
    FROM points
)
GROUP BY cell_id;
