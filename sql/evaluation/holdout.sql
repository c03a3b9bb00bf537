-- One row for each trip that may be scored: the share of the finished trips that began last. Those that began earlier
-- take the place of the source, to be trained on; the result is how many of them are finished.
CREATE TEMP TABLE first_held_out AS
SELECT min((started_ts, fingerprint)) AS trip
FROM (
    FROM finished_trips
    QUALIFY row_number() OVER (ORDER BY started_ts DESC, fingerprint DESC)
        <= greatest(round($holdout * count(*) OVER ()), 1)
);

CREATE TEMP TABLE candidates AS
SELECT fingerprint FROM finished_trips WHERE (started_ts, fingerprint) >= (SELECT trip FROM first_held_out);

CREATE OR REPLACE TEMP TABLE source AS
SELECT trip_id, object_id, finished, traj
FROM training_trips
WHERE (traj[1].ts, fingerprint) < (SELECT trip FROM first_held_out);

CREATE OR REPLACE TEMP TABLE learnt_trips AS
SELECT *, true AS finished FROM finished_trips ANTI JOIN candidates USING (fingerprint);

SELECT count(*) AS earlier FROM learnt_trips;
