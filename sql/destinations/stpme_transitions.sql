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
SELECT
    $model, $target, timeslot, previous_cell, cell_id, to_cell, count(*),
    count(*) / sum(count(*)) OVER (PARTITION BY cell_id, previous_cell, timeslot),
    avg(thousandths) / 1e3, avg(thousandths * thousandths) / 1e6
FROM (SELECT *, (1000 * ln(1 + seconds))::INTEGER AS thousandths FROM steps)  -- whole numbers sum alike in any order
GROUP BY timeslot, previous_cell, cell_id, to_cell;
