-- One row for each object that visited a cell, or visited in a timeslot; and for trips that are their own users, one
-- row for each number of visits. The entropies come from here, so that adding trips needs no earlier trip.
CREATE TABLE stpme_visitors (
    model VARCHAR,
    grid VARCHAR,
    cell_id BIGINT,  -- NULL in a timeslot's rows
    timeslot INTEGER,  -- NULL in a cell's rows
    object_key BIGINT,  -- a hash of object_id; NULL for trips that are their own users
    visits BIGINT,  -- by each of the users
    users BIGINT
);
COMMENT ON TABLE stpme_visitors IS 'How often each object visited each cell, and in each timeslot.';

CREATE OR REPLACE TEMP TABLE visitors AS
SELECT grid, cell_id, timeslot, if(user > 0, user, NULL) AS object_key, visits, sign AS users
FROM visit_counts
WHERE user IS NOT NULL AND (cell_id IS NOT NULL OR grid = 'state')
UNION ALL
SELECT * EXCLUDE (model) FROM stpme_visitors WHERE model = $model;

DELETE FROM stpme_visitors WHERE model = $model;

INSERT INTO stpme_visitors
SELECT $model, grid, cell_id, timeslot, object_key, sum(visits * users) AS total, 1
FROM visitors WHERE object_key IS NOT NULL GROUP BY ALL HAVING total > 0
UNION ALL
SELECT $model, grid, cell_id, timeslot, NULL, visits, sum(users) AS total
FROM visitors WHERE object_key IS NULL GROUP BY ALL HAVING total > 0;
