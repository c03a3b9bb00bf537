-- One row for each destination cell, by number: the state cell in which most of its trips ended. Any will do for
-- one that no trip is left in, since its P(d) is 0.
WITH ends AS (
    SELECT destination_cell AS cell_id, number AS home, count(*) AS trips
    FROM stpme_sequences JOIN numbered_cells ON grid = 'state' AND cell_id = cells[-1]
    WHERE model = $model
    GROUP BY ALL
)
SELECT coalesce(arg_max(home, (trips, home)), 0)::BIGINT AS cell
FROM numbered_cells LEFT JOIN ends USING (cell_id)
WHERE grid = 'destination'
GROUP BY number
ORDER BY number;
