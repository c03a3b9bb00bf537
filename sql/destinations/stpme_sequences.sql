-- One row for each training trip: its timed cell sequence (Eq. 3) and that sequence's entropy (Eq. 4).
CREATE TABLE stpme_sequences (
    model VARCHAR,
    trip_id VARCHAR,
    object_id VARCHAR,
    fingerprint BIGINT,  -- a hash of the trip's fixes
    started_ts TIMESTAMPTZ,
    duration_s FLOAT,
    destination_cell BIGINT,  -- NULL for a trip that is not finished
    cells BIGINT[],  -- of the grid 'state', one for each step
    timeslots INTEGER[],  -- in which each cell was entered: the first half are weekdays, the rest weekends
    entered_s FLOAT[],  -- the seconds from the trip's start until each cell was entered
    entropy DOUBLE
);
COMMENT ON TABLE stpme_sequences IS 'One row for each training trip: its cells, timeslots and L-Z entropy.';

INSERT INTO stpme_sequences BY NAME
SELECT *, stpme_lz_entropy(cells) AS entropy
FROM (
    SELECT
        $model AS model, trip_id, object_id, fingerprint,
        traj[1].ts AS started_ts,
        (epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)) / 1e6 AS duration_s,
        if(finished, stpme_cell_in_grid($ends, traj[-1].lon, traj[-1].lat), NULL) AS destination_cell,
        unnest(stpme_sequence_in_space($space, traj))
    FROM training_trips
);
