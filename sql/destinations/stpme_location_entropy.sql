-- One row for each visited cell: how evenly its visits are spread over users (Eq. 5). The paper's prose calls a low
-- value popular; its formula, followed here, gives the opposite.
CREATE TABLE stpme_location_entropy (
    model VARCHAR,
    grid VARCHAR,
    cell_id BIGINT,
    visits BIGINT,
    users BIGINT,
    entropy DOUBLE  -- in nats, rounded so that the order of the sum does not show
);
COMMENT ON TABLE stpme_location_entropy IS 'One row for each visited cell: the entropy of its visitors.';

INSERT INTO stpme_location_entropy
SELECT $model, grid, cell_id, sum(visits), count(*), abs(round(ln(sum(visits)) - sum(visits * ln(visits)) / sum(visits), 10))
FROM (SELECT grid, cell_id, count(*) AS visits FROM cell_visits GROUP BY grid, cell_id, user)
GROUP BY grid, cell_id
ORDER BY grid, cell_id;
