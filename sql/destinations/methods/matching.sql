-- What the method matching reads.

-- step: matching_steps
-- One row for each step at which a finished trip was still under way, with cells by their numbers, in an order that
-- depends on the data alone. Only the latest trips count, up to $most_steps, which bounds the model's memory. With
-- $with_ends, the step that a trip took with its last fix counts too.
-- reads: numbered_cells, stpme_sequences
-- parameters: $model, $most_steps, $with_ends
WITH finished_trips AS NOT MATERIALIZED (
    SELECT rowid AS trip, * FROM stpme_sequences WHERE model = $model AND destination_cell IS NOT NULL
),
latest AS (
    SELECT trip, row_number() OVER newest_first AS age
    FROM (SELECT trip, started_ts, fingerprint, len(cells) AS steps FROM finished_trips)
    WINDOW newest_first AS (ORDER BY started_ts DESC, fingerprint)
    QUALIFY sum(steps) OVER newest_first <= $most_steps OR age = 1
),
steps AS (
    SELECT
        age, destination_cell,
        unnest(cells) AS cell_id, generate_subscripts(cells, 1) AS step, duration_s - unnest(entered_s) AS seconds
    FROM finished_trips JOIN latest USING (trip)
)
SELECT step - 1 AS number, here.number::BIGINT AS cell, there.number::BIGINT AS destination, ln(1 + seconds) AS log_s
FROM steps
JOIN numbered_cells AS here ON here.grid = 'state' AND here.cell_id = steps.cell_id
JOIN numbered_cells AS there ON there.grid = 'destination' AND there.cell_id = destination_cell
WHERE seconds > 0 OR $with_ends
ORDER BY age, step;
