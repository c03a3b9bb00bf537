-- One row for each training trip: its timed cell sequence (Eq. 3) and that sequence's entropy (Eq. 4).
CREATE TABLE stpme_sequences (
    model VARCHAR,
    trip_id VARCHAR,
    object_id VARCHAR,
    fingerprint BIGINT,  -- a hash of the trip's fixes
    finished BOOLEAN,
    started_ts TIMESTAMPTZ,
    duration_s FLOAT,
    destination_cell BIGINT,  -- NULL for a trip that is not finished, or ended outside the cells
    cells BIGINT[],  -- of the grid 'state', one for each step
    timeslots INTEGER[],  -- in which each cell was entered: the first half are weekdays, the rest weekends
    entered_s FLOAT[],  -- the seconds from the trip's start until each cell was entered
    entropy DOUBLE
);
COMMENT ON TABLE stpme_sequences IS 'One row for each training trip: its cells, timeslots and L-Z entropy.';

INSERT INTO stpme_sequences BY NAME
SELECT $model AS model, * EXCLUDE (trip, sign) FROM trajectory_space;
