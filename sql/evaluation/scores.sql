-- One row for each query: how one model's answers compare with the truth. They are NULL where there is no answer.
CREATE OR REPLACE TEMP TABLE scores AS
WITH answers AS (
    SELECT
        trip, after_s, share, group_value, truth, traj[-1] AS here,
        stpme_cell_in_grid($grid, truth.lon, truth.lat) AS true_cell,
        unnest(stpme_timed_answers($predictor, $k, traj, object_id))
    FROM queries
)
SELECT
    trip, after_s, share, group_value,
    metres_between(guess, truth) AS miss_m,
    list_position([metres_between(cell, truth) <= $hit_m FOR cell IN ranking], true) AS first_hit,  -- a rank
    ranking[1].probability AS probability,
    ranking[1].cell_id = true_cell AS came_true,
    stpme_cell_in_grid($grid, here.lon, here.lat) = true_cell AS last_fix_came_true,
    seconds_between(guess.ts, truth.ts) AS time_error_s,
    guess.ts < truth.ts AS too_early,
    seconds_between(true_row.arrival_ts, truth.ts) AS ranked_time_error_s,
    truth.ts BETWEEN true_row.earliest AND true_row.latest AS ranked_within_times,
    here.ts = truth.ts AS arrived,
    guess.arrived AS arrived_probability,
    miss_m <= guess.radius_m AS within_radius,
    truth.ts BETWEEN guess.earliest AND guess.latest AS within_times,
    predict_us,
    estimate_us
FROM (SELECT *, [cell FOR cell IN ranking IF cell.cell_id = true_cell][1] AS true_row FROM answers);
