-- One row for each destination cell, by number: the state cell in which most of its trips ended.
SELECT arg_max(here.number, (trips, here.number))::BIGINT AS cell
FROM (
    SELECT destination_cell, cells[-1] AS last_cell, count(*) AS trips
    FROM stpme_sequences
    WHERE model = $model
    GROUP BY ALL
)
JOIN numbered_cells AS here ON here.grid = 'state' AND here.cell_id = last_cell
JOIN numbered_cells AS there ON there.grid = 'destination' AND there.cell_id = destination_cell
GROUP BY there.number
ORDER BY there.number;
