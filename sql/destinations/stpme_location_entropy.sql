-- One row for each visited cell: how evenly its visits are spread over users (Eq. 5). The paper's prose calls a low
-- value popular; its formula, followed here, gives the opposite.
CREATE TABLE stpme_location_entropy (
    model VARCHAR,
    grid VARCHAR,
    cell_id BIGINT,
    visits BIGINT,
    users BIGINT,
    entropy DOUBLE  -- in nats
);
COMMENT ON TABLE stpme_location_entropy IS 'One row for each visited cell: the entropy of its visitors.';

DELETE FROM stpme_location_entropy WHERE model = $model;

INSERT INTO stpme_location_entropy
SELECT * EXCLUDE (timeslot) FROM entropies WHERE cell_id IS NOT NULL ORDER BY ALL;
