-- One row for each timed second-order state and each cell that followed it (Eq. 8).
CREATE TABLE stpme_transitions (
    model VARCHAR,
    target VARCHAR,  -- 'next': to_cell is the next state cell. 'destination': the trip ended in to_cell.
    timeslot INTEGER,
    previous_cell BIGINT,  -- NULL on a trip's first step
    cell_id BIGINT,
    to_cell BIGINT,
    trips INTEGER,
    probability DOUBLE,  -- the share of the state's trips, before any smoothing
    log_s FLOAT,  -- the mean of ln(1 + seconds) from entering cell_id until to_cell
    log_s_squared FLOAT  -- the mean of its square
);
COMMENT ON TABLE stpme_transitions IS 'One row for each (timeslot, previous cell, cell) and each cell that followed.';

-- The stored rows of the states that the new steps are in, which are counted again with those steps.
CREATE OR REPLACE TEMP TABLE recounted AS
SELECT stored.rowid AS stored_row, stored.*
FROM stpme_transitions AS stored
SEMI JOIN steps ON steps.cell_id = stored.cell_id AND steps.timeslot = stored.timeslot
    AND steps.previous_cell IS NOT DISTINCT FROM stored.previous_cell
WHERE model = $model AND target = $target AND $adding;

DELETE FROM stpme_transitions WHERE $adding AND rowid IN (SELECT stored_row FROM recounted);

INSERT INTO stpme_transitions
WITH parts AS (
    -- Times are summed as whole thousandths, which add up alike in any order.
    SELECT timeslot, previous_cell, cell_id, to_cell, sign AS part, sign * log AS logs, sign * log * log AS squares
    FROM (SELECT *, floor(1000 * ln(1 + seconds) + 0.5) AS log FROM steps)
    UNION ALL
    SELECT timeslot, previous_cell, cell_id, to_cell, trips, round(1e3 * trips * log_s), round(1e6 * trips * log_s_squared)
    FROM recounted
),
counts AS MATERIALIZED (
    SELECT
        timeslot, previous_cell, cell_id, to_cell, sum(part::DOUBLE) AS trips,
        sum(logs) / trips / 1e3 AS log_s, sum(squares) / trips / 1e6 AS log_s_squared
    FROM parts
    GROUP BY timeslot, previous_cell, cell_id, to_cell
    HAVING trips > 0
),
states AS (SELECT timeslot, previous_cell, cell_id, sum(trips) AS total FROM counts GROUP BY ALL)
SELECT $model, $target, timeslot, counts.previous_cell, cell_id, to_cell, trips, trips / total, log_s, log_s_squared
FROM counts JOIN states USING (timeslot, cell_id)
WHERE counts.previous_cell IS NOT DISTINCT FROM states.previous_cell;
