-- What predicting by Eq. 9 and 10 reads from the stored tables. udfs/backoff.py smooths it, and udfs/markov.py
-- predicts.

-- step: transition_counts
-- One row for each transition to a target, with cells by their numbers, in the order of the states. Past $most_steps
-- the counts are thinned at random, as if fewer trips had been counted, which bounds the model's memory.
-- reads: numbered_cells, stpme_transitions
-- parameters: $model, $target, $most_steps, $grid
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

-- step: visits_by_timeslot
-- One row for each timeslot and each cell of a grid that was visited in it.
-- reads: numbered_cells, stpme_visits
-- parameters: $model, $grid
SELECT timeslot, number AS cell, visits::DOUBLE AS visits
FROM stpme_visits JOIN numbered_cells USING (grid, cell_id)
WHERE model = $model AND grid = $grid
ORDER BY timeslot, number;

-- step: entropy_weights
-- One row for each cell of a grid, by number: its factor in Eq. 10. The paper divides by the entropy, which can be 0.
-- reads: numbered_cells, stpme_location_entropy
-- parameters: $model, $by_entropy, $grid
SELECT if($by_entropy, 1 / (1 + coalesce(entropy, 0)), 1) AS weight
FROM numbered_cells
LEFT JOIN (FROM stpme_location_entropy WHERE model = $model) USING (grid, cell_id)
WHERE grid = $grid
ORDER BY number;
