-- One row for each cell and timeslot with visits. Eq. 7 is Bayes' rule, P(g) P(t | g) / Σ P(g') P(t | g'), which
-- comes to the cell's share of the timeslot's visits.
CREATE TABLE stpme_visits (
    model VARCHAR,
    grid VARCHAR,
    cell_id BIGINT,
    timeslot INTEGER,
    visits BIGINT,
    probability DOUBLE
);
COMMENT ON TABLE stpme_visits IS 'One row for each cell and timeslot: its visits, and their share of the timeslot''s.';

CREATE OR REPLACE TEMP TABLE visits AS
SELECT grid, cell_id, timeslot, sum(visits) AS total
FROM (
    SELECT grid, cell_id, timeslot, sign * visits AS visits FROM visit_counts WHERE user IS NULL
    UNION ALL
    SELECT grid, cell_id, timeslot, visits FROM stpme_visits WHERE model = $model
)
GROUP BY ALL
HAVING total > 0;

DELETE FROM stpme_visits WHERE model = $model;

INSERT INTO stpme_visits
SELECT $model, *, total / sum(total) OVER (PARTITION BY grid, timeslot) FROM visits ORDER BY ALL;
