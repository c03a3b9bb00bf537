-- One row: what the model was trained on, with days in its own time zone.
SELECT
    count(*) AS trips,
    count(DISTINCT object_id) AS objects,
    timezone($timezone, min(started_ts))::DATE AS first_day,
    timezone($timezone, max(started_ts))::DATE AS last_day
FROM stpme_sequences
WHERE model = $model;
