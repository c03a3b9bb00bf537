-- One row for each query: the errors of the last fix, and those of nearest neighbours, which may be NULL.
CREATE TEMP TABLE rival_scores AS
SELECT
    trip, after_s,
    metres_between(here, truth) AS last_fix_miss_m,
    seconds_between(here.ts, truth.ts) AS last_fix_time_error_s,
    metres_between(point, truth) AS neighbours_miss_m,
    metres_between(first_guess, truth) <= $hit_m AS neighbours_hit,
    abs(epoch(here.ts) + left_s - epoch(truth.ts)) AS neighbours_time_error_s
FROM (SELECT trip, after_s, truth, traj[-1] AS here, unnest(stpme_ask_neighbours($rival, traj)) FROM queries);
