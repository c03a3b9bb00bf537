-- One row for each evaluated model and each share of the trip completed, in plain columns that a chart can take.
CREATE VIEW IF NOT EXISTS stpme_latest_evaluation AS
SELECT
    model, method, coalesce(format('{:.0f}%', 100 * share), 'all') AS completed, share, trips, coverage,
    mean_miss_km, last_fix_mean_miss_km, median_miss_km, hit_at_1, hit_at_k, time_error_s, last_fix_time_error_s,
    within_radius, within_times, note, evaluated_ts, scored, protocol, queries, too_early, neighbours_mean_miss_km,
    neighbours_hit, neighbours_time_error_s
FROM stpme_evaluations;
COMMENT ON VIEW stpme_latest_evaluation IS 'The main figures of the latest evaluation of each model.';
