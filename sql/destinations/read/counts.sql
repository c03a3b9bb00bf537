-- One row for each transition to a target, with cells by their numbers, in the order of the states.
WITH states AS (SELECT cell_id, number FROM numbered_cells WHERE grid = 'state')
SELECT
    here.number AS cell, coalesce(before.number, -1) AS previous, timeslot, there.number AS to_cell,
    trips::DOUBLE AS trips, log_s::DOUBLE AS log_s, log_s_squared::DOUBLE AS log_s_squared
FROM stpme_transitions AS transitions
JOIN states AS here ON here.cell_id = transitions.cell_id
LEFT JOIN states AS before ON before.cell_id = previous_cell
JOIN numbered_cells AS there ON there.grid = $grid AND there.cell_id = transitions.to_cell
WHERE model = $model AND target = $target
ORDER BY ALL;
