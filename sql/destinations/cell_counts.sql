-- One row for each quadtree cell that holds points, at every level from $coarsest to $finest.
CREATE OR REPLACE TEMP TABLE cell_counts AS
SELECT level, cell_id >> 2 * ($finest - level) AS cell_id, sum(COLUMNS(['points', 'x', 'y', 'xx', 'yy'])::HUGEINT) AS "\0"
FROM finest_counts, generate_series($coarsest, $finest) AS levels (level)
GROUP BY ALL;

-- The root mean square distance of a cell's points from their mean, from those sums.
CREATE OR REPLACE TEMP MACRO stpme_spread_m(points, x, y, xx, yy, lat) AS
sqrt((xx * points - x * x) * cos(radians(lat)) ** 2 + (yy * points - y * y)) / points / 1e7 * 111195;
