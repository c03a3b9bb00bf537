-- One row for each trip that the source gives an id, and for each other object its last trip. A log that has no
-- trip gets a row too, with the cause.
CREATE TEMP TABLE to_predict AS
WITH logs AS (
    SELECT
        object_id,
        nullif(trip_key, '') AS source_trip_id,
        CASE
            WHEN bool_or(problem IS NULL) THEN 'the object has stopped, or is between trips'
            WHEN min(problem) = 'empty' THEN 'the trajectory is NULL or empty'
            ELSE 'no fix is usable: ' || mode(problem ORDER BY problem)
        END AS cause
    FROM fixes
    WHERE problem IS DISTINCT FROM 'blank'
    GROUP BY ALL
)
SELECT logs.source_trip_id AS trip_id, logs.object_id, traj, CASE WHEN traj IS NULL THEN cause END AS cause
FROM logs
LEFT JOIN last_trips
    ON logs.object_id = last_trips.object_id AND logs.source_trip_id IS NOT DISTINCT FROM last_trips.source_trip_id
ORDER BY ALL;
