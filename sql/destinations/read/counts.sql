-- One row for each transition to a target, with cells by their numbers, in the order of the states. Past $most_steps
-- the counts are thinned at random, as if fewer trips had been counted, which bounds the model's memory.
WITH states AS (SELECT cell_id, number FROM numbered_cells WHERE grid = 'state'),
transitions AS NOT MATERIALIZED (FROM stpme_transitions WHERE model = $model AND target = $target),
thinned AS (
    SELECT *, floor(
        trips * kept_share + if(kept_share < 1, stpme_digest(timeslot, previous_cell, cell_id, to_cell) % 4096 / 4096, 0)
    ) AS kept
    FROM transitions, (SELECT least($most_steps / sum(trips), 1) AS kept_share FROM transitions)
)
SELECT
    here.number AS cell, coalesce(before.number, -1) AS previous, timeslot, there.number AS to_cell,
    kept AS trips, log_s::DOUBLE AS log_s, log_s_squared::DOUBLE AS log_s_squared
FROM thinned
JOIN states AS here ON here.cell_id = thinned.cell_id
LEFT JOIN states AS before ON before.cell_id = previous_cell
JOIN numbered_cells AS there ON there.grid = $grid AND there.cell_id = thinned.to_cell
WHERE kept > 0
ORDER BY cell, previous, timeslot, to_cell;
