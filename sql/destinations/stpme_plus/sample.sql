-- One row for each trip that the networks learn from: the latest finished ones, up to $most_trips of them and up to
-- $most_fixes fixes once those are $gap_s apart. `recency` is 1 for the latest of an object.
CREATE OR REPLACE TEMP TABLE plus_sample AS
WITH ends AS MATERIALIZED (
    SELECT rowid AS trip, object_id, fingerprint, len(traj) AS fixes, traj[1] AS origin, traj[-1] AS goal
    FROM training_trips
    WHERE finished
),
latest AS (
    SELECT *, row_number() OVER newest_first AS age
    FROM ends
    WINDOW newest_first AS (ORDER BY goal.ts DESC, fingerprint, object_id ROWS UNBOUNDED PRECEDING)
    QUALIFY age = 1 OR age <= $most_trips AND $most_fixes
        >= sum(least(fixes, 2 + (epoch(goal.ts) - epoch(origin.ts)) / $gap_s)::BIGINT) OVER newest_first
)
SELECT
    $model AS model, object_id, row_number() OVER (PARTITION BY object_id ORDER BY age) AS recency,
    origin.ts AS started_ts, origin.lon AS origin_lon, origin.lat AS origin_lat, goal.lon AS end_lon, goal.lat AS end_lat,
    stpme_cell_in_grid($ends, goal.lon, goal.lat) AS destination_cell, trip
FROM latest;
