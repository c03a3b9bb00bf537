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

INSERT INTO stpme_visits
SELECT $model, grid, cell_id, timeslot, count(*), count(*) / sum(count(*)) OVER (PARTITION BY grid, timeslot)
FROM cell_visits
GROUP BY grid, cell_id, timeslot
ORDER BY grid, cell_id, timeslot;
