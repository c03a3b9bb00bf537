-- One row for each state cell and each destination cell that trips went on to, by their numbers.
SELECT
    here.number::BIGINT AS cell, there.number::BIGINT AS destination,
    sum(if(previous_cell IS NULL, trips, 0))::DOUBLE AS started, sum(trips)::DOUBLE AS passed,
    sum(trips * (log_s * 1e4)::BIGINT) / passed / 1e4 AS log_s,  -- whole numbers sum alike in any order
    sum(trips * (log_s_squared * 1e4)::BIGINT) / passed / 1e4 AS log_s_squared
FROM stpme_transitions AS transitions
JOIN numbered_cells AS here ON here.grid = 'state' AND here.cell_id = transitions.cell_id
JOIN numbered_cells AS there ON there.grid = 'destination' AND there.cell_id = transitions.to_cell
WHERE model = $model AND target = 'destination'
GROUP BY here.number, there.number
ORDER BY here.number, there.number;
