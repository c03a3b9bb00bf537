-- One row for each quadtree cell that holds points, at every level from $coarsest to $finest.
CREATE OR REPLACE TEMP TABLE cell_counts AS
SELECT level, cell_id >> 2 * ($finest - level) AS cell_id, sum(COLUMNS(['points', 'x', 'y', 'xx', 'yy'])::HUGEINT) AS "\0"
FROM finest_counts, generate_series($coarsest, $finest) AS levels (level)
GROUP BY ALL;
