-- Adds to the scores one row for each test trip, cut at one share of its duration.
INSERT INTO scores BY NAME
WITH queries AS (
    SELECT
        object_id, truth,
        list_filter(traj, lambda fix: epoch(fix.ts) - began <= $share * (epoch(truth.ts) - began)) AS traj
    FROM (SELECT *, epoch(traj[1].ts) AS began, traj[-1] AS truth FROM test_trips)
),
answers AS (
    SELECT
        truth, traj[-1] AS here, stpme_cell_in_grid($grid, truth.lon, truth.lat) AS true_cell,
        unnest(stpme_timed_answers($predictor, $k, traj, object_id))
    FROM queries
)
SELECT
    $share AS share,
    metres_between(guess, truth) AS miss_m,
    metres_between(here, truth) AS last_fix_miss_m,
    list_position([metres_between(cell, truth) <= $hit_m FOR cell IN ranking], true) AS first_hit,
    ranking[1].probability AS probability,
    ranking[1].cell_id = true_cell AS came_true,
    stpme_cell_in_grid($grid, here.lon, here.lat) = true_cell AS last_fix_came_true,
    seconds_between(guess.ts, truth.ts) AS time_error_s,
    seconds_between(here.ts, truth.ts) AS last_fix_time_error_s,
    [seconds_between(cell.arrival_ts, truth.ts) FOR cell IN ranking IF cell.cell_id = true_cell][1]
        AS ranked_time_error_s,
    miss_m <= guess.radius_m AS within_radius,
    truth.ts BETWEEN guess.earliest AND guess.latest AS within_times,
    predict_us,
    estimate_us
FROM answers;
