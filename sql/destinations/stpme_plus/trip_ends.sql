-- One row for each sampled trip that ended in a cell, and for each past trip that the model has stored, whose
-- fingerprint is -1: its two ends. `recency` is 1 for the latest trip of an object.
CREATE OR REPLACE TEMP TABLE trip_ends AS
SELECT *, row_number() OVER (PARTITION BY object_id ORDER BY started_ts DESC, fingerprint, end_lon, end_lat) AS recency
FROM (
    SELECT
        $model AS model, object_id, fingerprint, origin.ts AS started_ts, origin.lon AS origin_lon,
        origin.lat AS origin_lat, goal.lon AS end_lon, goal.lat AS end_lat,
        stpme_cell_in_grid($ends, goal.lon, goal.lat) AS destination_cell
    FROM (SELECT object_id, fingerprint, traj[1] AS origin, traj[-1] AS goal FROM thinned_sample)
    UNION ALL BY NAME
    SELECT * EXCLUDE (recency), -1 AS fingerprint FROM stpme_past_trips WHERE model = $model
)
WHERE destination_cell IS NOT NULL;
