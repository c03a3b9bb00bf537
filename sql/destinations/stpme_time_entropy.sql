-- One row for each timeslot with visits: how evenly they are spread over users (Eq. 6).
CREATE TABLE stpme_time_entropy (
    model VARCHAR,
    timeslot INTEGER,
    visits BIGINT,
    users BIGINT,
    entropy DOUBLE  -- in nats
);
COMMENT ON TABLE stpme_time_entropy IS 'One row for each timeslot: the entropy of its visitors.';

DELETE FROM stpme_time_entropy WHERE model = $model;

INSERT INTO stpme_time_entropy
SELECT * EXCLUDE (grid, cell_id) FROM entropies WHERE timeslot IS NOT NULL ORDER BY ALL;
