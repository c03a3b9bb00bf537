-- Scoring the guesses that a model has to beat: the last fix, and nearest neighbours among the model's own trips.

-- step: wanted_trips
-- One row for each trip that nearest neighbours should learn from: the model's latest finished trips that began before
-- all the test trips.
-- reads: learnt_trips, test_trips
-- parameters: $most
-- makes: wanted_trips
CREATE TEMP TABLE wanted_trips AS
SELECT DISTINCT fingerprint, started_ts
FROM learnt_trips
WHERE finished AND started_ts <= (SELECT min(traj[1].ts) FROM test_trips)
    AND fingerprint NOT IN (SELECT fingerprint FROM test_trips)
ORDER BY started_ts DESC, fingerprint
LIMIT $most;

-- step: past_trips
-- One row for each of those that the source has, with its fixes.
-- reads: training_trips, wanted_trips
-- makes: past_trips
CREATE TEMP TABLE past_trips AS SELECT fingerprint, traj FROM training_trips SEMI JOIN wanted_trips USING (fingerprint);

-- step: add_past_trips
-- Adds those that are still wanted and are in the table that the model was trained on.
-- reads: own_table, wanted_trips
-- changes: past_trips
-- parameters: $clock
INSERT INTO past_trips
SELECT fingerprint, traj
FROM (SELECT unnest(stpme_clean_trip($clock, traj)) FROM own_table)
SEMI JOIN wanted_trips USING (fingerprint)
ANTI JOIN past_trips USING (fingerprint);

-- step: past_trip_counts
-- One row: how many trips the model learnt from, how many of them are early enough, and how many of those were found.
-- reads: learnt_trips, past_trips, wanted_trips
-- parameters: $most
SELECT
    (SELECT least(count(DISTINCT fingerprint), $most) FROM learnt_trips WHERE finished) AS learnt,
    (SELECT count(*) FROM wanted_trips) AS earlier,
    (SELECT count(DISTINCT fingerprint) FROM past_trips) AS found;

-- step: past_scales
-- One row about the past trips: a point in their midst, their median duration, and their total duration.
-- reads: past_trips
SELECT
    round(degrees(atan2(avg(sin(radians(origin.lon))), avg(cos(radians(origin.lon))))), 2) AS lon,
    median(origin.lat) AS lat,
    median(duration_s) AS typical_s,
    sum(ceil(duration_s)) AS total_s
FROM (SELECT traj[1] AS origin, epoch(traj[-1].ts) - epoch(traj[1].ts) AS duration_s FROM past_trips);

-- step: past_trajectories
-- One row for each past trip.
-- reads: past_trips
SELECT traj FROM past_trips;

-- step: rival_scores
-- One row for each query: the errors of the last fix, and those of nearest neighbours, which may be NULL.
-- reads: queries
-- parameters: $hit_m, $rival
-- makes: rival_scores
CREATE TEMP TABLE rival_scores AS
SELECT
    trip, after_s,
    metres_between(here, truth) AS last_fix_miss_m,
    seconds_between(here.ts, truth.ts) AS last_fix_time_error_s,
    metres_between(point, truth) AS neighbours_miss_m,
    metres_between(first_guess, truth) <= $hit_m AS neighbours_hit,
    abs(epoch(here.ts) + left_s - epoch(truth.ts)) AS neighbours_time_error_s
FROM (SELECT trip, after_s, truth, traj[-1] AS here, unnest(stpme_ask_neighbours($rival, traj)) FROM queries);
