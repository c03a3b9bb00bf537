-- One row for each timeslot with visits: how evenly they are spread over users (Eq. 6).
CREATE TABLE stpme_time_entropy (
    model VARCHAR,
    timeslot INTEGER,
    visits BIGINT,
    users BIGINT,
    entropy DOUBLE  -- in nats, rounded so that the order of the sum does not show
);
COMMENT ON TABLE stpme_time_entropy IS 'One row for each timeslot: the entropy of its visitors.';

INSERT INTO stpme_time_entropy
SELECT $model, timeslot, sum(visits), count(*), abs(round(ln(sum(visits)) - sum(visits * ln(visits)) / sum(visits), 10))
FROM (SELECT timeslot, count(*) AS visits FROM cell_visits WHERE grid = 'state' GROUP BY timeslot, user)
GROUP BY timeslot
ORDER BY timeslot;
