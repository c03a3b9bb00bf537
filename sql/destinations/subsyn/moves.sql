-- One row for each state cell and each that followed it, by their numbers.
SELECT here.number::BIGINT AS cell, there.number::BIGINT AS to_cell, sum(trips)::DOUBLE AS weight
FROM stpme_transitions AS transitions
JOIN numbered_cells AS here ON here.grid = 'state' AND here.cell_id = transitions.cell_id
JOIN numbered_cells AS there ON there.grid = 'state' AND there.cell_id = transitions.to_cell
WHERE model = $model AND target = 'next'
GROUP BY here.number, there.number;
