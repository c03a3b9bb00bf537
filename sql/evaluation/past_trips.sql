-- One row for each trip that nearest neighbours learn from and that the source has: the model's latest finished trips
-- that began before all the test trips. The result counts the model's trips, those that are earlier, and those found.
CREATE TEMP TABLE wanted_trips AS
SELECT DISTINCT fingerprint, started_ts
FROM learnt_trips
WHERE finished AND started_ts <= (SELECT min(traj[1].ts) FROM test_trips)
    AND fingerprint NOT IN (SELECT fingerprint FROM test_trips)
ORDER BY started_ts DESC, fingerprint
LIMIT $most;

CREATE TEMP TABLE past_trips AS SELECT fingerprint, traj FROM training_trips SEMI JOIN wanted_trips USING (fingerprint);

SELECT
    (SELECT least(count(DISTINCT fingerprint), $most) FROM learnt_trips WHERE finished) AS learnt,
    (SELECT count(*) FROM wanted_trips) AS earlier,
    (SELECT count(DISTINCT fingerprint) FROM past_trips) AS found;
