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

INSERT INTO stpme_transitions
WITH counts AS MATERIALIZED (
    SELECT
        timeslot, previous_cell, cell_id, to_cell, count(*) AS trips,
        sum(thousandths) / count(*) / 1e3 AS log_s, sum(thousandths * thousandths) / count(*) / 1e6 AS log_s_squared
    FROM (SELECT *, floor(1000 * ln(1 + seconds) + 0.5) AS thousandths FROM steps)  -- these sum alike in any order
    GROUP BY ALL
),
states AS (SELECT timeslot, previous_cell, cell_id, sum(trips)::DOUBLE AS total FROM counts GROUP BY ALL)
SELECT $model, $target, timeslot, counts.previous_cell, cell_id, to_cell, trips, trips / total, log_s, log_s_squared
FROM counts JOIN states USING (timeslot, cell_id)
WHERE counts.previous_cell IS NOT DISTINCT FROM states.previous_cell;
