-- One row for each step at which a finished trip was still under way, with cells by their numbers. The order
-- depends on the data alone.
SELECT
    step - 1 AS number, here.number::BIGINT AS cell, there.number::BIGINT AS destination,
    ln(1 + seconds) AS log_s
FROM (
    SELECT
        row_number() OVER (ORDER BY fingerprint) AS trip, destination_cell,
        unnest(cells) AS cell_id, generate_subscripts(cells, 1) AS step, duration_s - unnest(entered_s) AS seconds
    FROM stpme_sequences
    WHERE model = $model
) AS steps
JOIN numbered_cells AS here ON here.grid = 'state' AND here.cell_id = steps.cell_id
JOIN numbered_cells AS there ON there.grid = 'destination' AND there.cell_id = destination_cell
WHERE seconds > 0
ORDER BY trip, step;
