-- One row for each trip to score. The candidates are the finished trips or, with a holdout, that share of them
-- which began last. Of too many, those with the lowest fingerprints are a sample that depends on the data alone.
CREATE TEMP TABLE first_held_out AS
SELECT min((began, fingerprint)) AS trip
FROM (
    SELECT began, fingerprint
    FROM (SELECT traj[1].ts AS began, fingerprint FROM training_trips WHERE finished)
    QUALIFY row_number() OVER (ORDER BY began DESC, fingerprint DESC)
        <= greatest(round(coalesce($holdout, 1) * count(*) OVER ()), 1)
);

CREATE TEMP VIEW split_trips AS
SELECT *, (traj[1].ts, fingerprint) >= (SELECT trip FROM first_held_out) AS held_out FROM training_trips;

CREATE TEMP TABLE test_trips AS
SELECT fingerprint, object_id, traj
FROM split_trips
WHERE finished AND held_out AND fingerprint <= (
    SELECT max(fingerprint)
    FROM (SELECT fingerprint FROM split_trips WHERE finished AND held_out ORDER BY fingerprint LIMIT $max_trips)
);

SELECT count(*) FILTER (held_out) AS candidates, count(*) FILTER (NOT held_out) AS earlier
FROM split_trips
WHERE finished;
