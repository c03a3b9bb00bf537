-- The latest evaluation of each model: one row for each share of the trip completed, and one for all. As one of the
-- model's tables, it is emptied with them when the model is trained again or dropped.
CREATE TABLE stpme_evaluations (
    model VARCHAR,
    method VARCHAR,
    share DOUBLE,  -- of the trip completed: by the clock, the middle of a fifth; NULL in the row for all
    trips BIGINT,
    coverage DOUBLE,  -- the share of queries that got an answer
    mean_miss_km DOUBLE,  -- from estimate_arrival's point to the trip's end
    last_fix_mean_miss_km DOUBLE,  -- each last_fix_* is the same figure for "the trip ends here and now"
    median_miss_km DOUBLE,
    last_fix_median_miss_km DOUBLE,
    hit_at_1 DOUBLE,  -- how often predict_destination's first point is within hit_m of the end
    hit_at_k DOUBLE,  -- how often one of the first k is
    last_fix_hit DOUBLE,
    cell_accuracy DOUBLE,  -- how often the trip ends in the first cell: the paper's accuracy
    last_fix_cell_accuracy DOUBLE,
    time_error_s DOUBLE,  -- the mean error of estimate_arrival's time
    last_fix_time_error_s DOUBLE,
    ranked_time_error_s DOUBLE,  -- that of arrival_ts, in the ranked rows that came true
    calibration_error DOUBLE,  -- the mean gap between the two sides of `calibration`
    within_radius DOUBLE,  -- how often radius_m holds the end; it should be 0.8
    within_times DOUBLE,  -- the same for earliest and latest
    predict_us DOUBLE,  -- processor time for one predict_destination, without DuckDB's part
    estimate_us DOUBLE,  -- the same for estimate_arrival
    holdout DOUBLE,  -- if set, these are the figures of a model like this one, trained without the latest trips
    trained_on_trips BIGINT,  -- how many of the trips scored the model has seen
    note VARCHAR,
    calibration STRUCT(probability DOUBLE, came_true DOUBLE, queries BIGINT)[],  -- first cells, by tenths
    source VARCHAR,
    k INTEGER,
    hit_m DOUBLE,
    version BIGINT,  -- the model's, as in stpme_models
    evaluated_ts TIMESTAMPTZ,
    scored VARCHAR,  -- which model was scored on which trips, in words
    protocol VARCHAR,  -- 'clock' or 'shares'
    every_s BIGINT,  -- the seconds between ticks of the clock
    queries BIGINT,
    too_early DOUBLE,  -- how often estimate_arrival's time is before the trip's end; it should be 0.5
    ranked_within_times DOUBLE,  -- within_times for the ranked rows that came true
    arrived_share DOUBLE,  -- the share of queries whose trip was already over
    arrived_brier DOUBLE,  -- the mean squared error of `arrived`; never saying so would score arrived_share
    neighbours_mean_miss_km DOUBLE,  -- each neighbours_* is the same figure for nearest neighbours
    neighbours_median_miss_km DOUBLE,
    neighbours_hit DOUBLE,
    neighbours_time_error_s DOUBLE
);
COMMENT ON TABLE stpme_evaluations IS 'The latest evaluation of each model, by the share of the trip completed.';

DELETE FROM stpme_evaluations WHERE model = $model;

INSERT INTO stpme_evaluations BY NAME
SELECT
    $model AS model, * EXCLUDE (group_by, group_value), $source AS source, $k AS k, $hit_m AS hit_m,
    $version AS version, now() AS evaluated_ts
FROM figures
WHERE method = $method AND group_by IS NULL  -- groups may be named after objects, which must stay easy to forget
ORDER BY share NULLS LAST;
