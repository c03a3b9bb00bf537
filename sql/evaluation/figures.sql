-- Turns one model's scores into figures: one row for each share, and one for all. A query with no answer counts
-- as a guess that the trip ends here and now, and as no hit.
CREATE OR REPLACE TEMP TABLE model_figures AS
WITH bins AS (
    SELECT share, count(*) AS queries, avg(probability) AS said, count(*) FILTER (came_true) / count(*) AS came
    FROM (SELECT *, least(floor(10 * probability), 9) AS bin FROM scores WHERE probability IS NOT NULL)
    GROUP BY GROUPING SETS ((share, bin), (bin))
),
calibrations AS (
    SELECT
        share,
        round(weighted_avg(abs(said - came), queries), 4) AS calibration_error,
        list({probability: round(said, 4), came_true: round(came, 4), queries: queries} ORDER BY said) AS calibration
    FROM bins
    GROUP BY share
),
means AS (
    SELECT
        share,
        count(miss_m) / count(*) AS coverage,
        avg(coalesce(miss_m, last_fix_miss_m)) / 1000 AS mean_miss_km,
        avg(last_fix_miss_m) / 1000 AS last_fix_mean_miss_km,
        median(coalesce(miss_m, last_fix_miss_m)) / 1000 AS median_miss_km,
        median(last_fix_miss_m) / 1000 AS last_fix_median_miss_km,
        count(*) FILTER (first_hit = 1) / count(*) AS hit_at_1,
        count(first_hit) / count(*) AS hit_at_k,
        count(*) FILTER (last_fix_miss_m <= $hit_m) / count(*) AS last_fix_hit,
        count(*) FILTER (came_true) / count(*) AS cell_accuracy,
        count(*) FILTER (last_fix_came_true) / count(*) AS last_fix_cell_accuracy,
        round(avg(coalesce(time_error_s, last_fix_time_error_s)), 2) AS time_error_s,
        round(avg(last_fix_time_error_s), 2) AS last_fix_time_error_s,
        round(avg(ranked_time_error_s), 2) AS ranked_time_error_s,
        avg(within_radius::INTEGER) AS within_radius,
        avg(within_times::INTEGER) AS within_times,
        round(avg(predict_us), 2) AS predict_us,
        round(avg(estimate_us), 2) AS estimate_us
    FROM scores
    GROUP BY ROLLUP (share)
),
counts AS (
    SELECT
        count(*) AS trips,
        count(*) FILTER (fingerprint IN (SELECT fingerprint FROM stpme_sequences WHERE model = $model))
            AS trained_on_trips
    FROM test_trips
)
SELECT
    $method AS method, $holdout::DOUBLE AS holdout, counts.*, rounded.*, calibration_error, calibration,
    nullif(concat_ws(
        '; ',
        if(trained_on_trips > 0, format(
            'the model was trained on {:,} of these {:,} trips, which flatters it: use a holdout or later trips',
            trained_on_trips, trips
        ), NULL),
        if(trips < $candidates, format(
            'a fixed sample of {:,} of the {:,} trips: raise max_trips for more', trips, $candidates
        ), NULL)
    ), '') AS note
FROM counts, (SELECT round(COLUMNS(*), 4) AS "\0" FROM means) AS rounded
LEFT JOIN calibrations ON calibrations.share IS NOT DISTINCT FROM rounded.share;

CREATE TEMP TABLE IF NOT EXISTS figures AS FROM model_figures LIMIT 0;
INSERT INTO figures FROM model_figures;
TRUNCATE scores;
