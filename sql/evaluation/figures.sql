-- Turns one model's scores into figures: one row for each share, one for each group, and one for all. A query with no
-- answer counts as a guess that the trip ends here and now, and as no hit.
CREATE OR REPLACE TEMP TABLE model_figures AS
WITH parts AS (
    -- Each query once for each row of figures that it counts in.
    SELECT
        *,
        unnest(list_filter(
            [
                {kind: 'all', label: NULL},
                {kind: 'share', label: share::VARCHAR},
                {kind: 'group', label: group_value}
            ],
            lambda part: part.kind != 'group' OR $group_by IS NOT NULL
        )) AS part
    FROM scores JOIN rival_scores USING (trip, after_s)
),
bins AS (
    SELECT part, count(*) AS queries, avg(probability) AS said, count(*) FILTER (came_true) / count(*) AS came
    FROM parts
    WHERE probability IS NOT NULL
    GROUP BY part, least(floor(10 * probability), 9)
),
calibrations AS (
    SELECT
        part,
        round(weighted_avg(abs(said - came), queries), 4) AS calibration_error,
        list({probability: round(said, 4), came_true: round(came, 4), queries: queries} ORDER BY said) AS calibration
    FROM bins
    GROUP BY part
),
means AS (
    SELECT
        part,
        avg(share) FILTER (part.kind != 'all') AS share,
        count(*) AS queries,
        count(miss_m) / count(*) AS coverage,
        avg(coalesce(miss_m, last_fix_miss_m)) / 1000 AS mean_miss_km,
        avg(last_fix_miss_m) / 1000 AS last_fix_mean_miss_km,
        avg(neighbours_miss_m) / 1000 AS neighbours_mean_miss_km,
        median(coalesce(miss_m, last_fix_miss_m)) / 1000 AS median_miss_km,
        median(last_fix_miss_m) / 1000 AS last_fix_median_miss_km,
        median(neighbours_miss_m) / 1000 AS neighbours_median_miss_km,
        count(*) FILTER (first_hit = 1) / count(*) AS hit_at_1,
        count(first_hit) / count(*) AS hit_at_k,
        count(*) FILTER (last_fix_miss_m <= $hit_m) / count(*) AS last_fix_hit,
        avg(neighbours_hit::INTEGER) AS neighbours_hit,
        count(*) FILTER (came_true) / count(*) AS cell_accuracy,
        count(*) FILTER (last_fix_came_true) / count(*) AS last_fix_cell_accuracy,
        round(avg(coalesce(time_error_s, last_fix_time_error_s)), 2) AS time_error_s,
        round(avg(last_fix_time_error_s), 2) AS last_fix_time_error_s,
        round(avg(neighbours_time_error_s), 2) AS neighbours_time_error_s,
        round(avg(ranked_time_error_s), 2) AS ranked_time_error_s,
        avg(too_early::INTEGER) AS too_early,
        avg(within_radius::INTEGER) AS within_radius,
        avg(within_times::INTEGER) AS within_times,
        avg(ranked_within_times::INTEGER) AS ranked_within_times,
        avg(arrived::INTEGER) AS arrived_share,
        avg((arrived_probability - arrived::INTEGER) ** 2) AS arrived_brier,
        round(avg(predict_us), 2) AS predict_us,
        round(avg(estimate_us), 2) AS estimate_us
    FROM parts
    GROUP BY part
),
counts AS (
    SELECT
        grouping(group_value) = 0 AS of_group,
        group_value,
        count(*) AS trips,
        count(*) FILTER (fingerprint IN (SELECT fingerprint FROM stpme_sequences WHERE model = $model))
            AS trained_on_trips
    FROM test_trips
    GROUP BY ROLLUP (group_value)
)
SELECT
    $method AS method, $holdout::DOUBLE AS holdout, $scored AS scored, $protocol AS protocol,
    $every_s::BIGINT AS every_s, if(of_group, $group_by::VARCHAR, NULL) AS group_by, counts.* EXCLUDE (of_group),
    rounded.* EXCLUDE (part), calibration_error, calibration,
    nullif(concat_ws(
        '; ',
        if(trained_on_trips > 0, format(
            'the model was trained on {:,} of these {:,} trips, which flatters it: use a holdout or later trips',
            trained_on_trips, trips
        ), NULL),
        nullif(array_to_string($notes::VARCHAR[], '; '), '')
    ), '') AS note
FROM (SELECT part, round(COLUMNS(* EXCLUDE (part)), 4) AS "\0" FROM means) AS rounded
JOIN counts ON of_group = (rounded.part.kind = 'group')
    AND group_value IS NOT DISTINCT FROM if(rounded.part.kind = 'group', rounded.part.label, NULL)
LEFT JOIN calibrations ON calibrations.part IS NOT DISTINCT FROM rounded.part;

CREATE TEMP TABLE IF NOT EXISTS figures AS FROM model_figures LIMIT 0;
INSERT INTO figures FROM model_figures;
