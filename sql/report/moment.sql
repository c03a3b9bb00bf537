-- One row: a trajectory, cleaned, and what a model says of it.
SELECT
    trip_prefix($traj, 1) AS traj,
    (SELECT list(p ORDER BY rank) FROM predict_destination($traj, k := $k, object_id := $object_id, model := $model) AS p)
        AS ranking,
    estimate_arrival($traj, object_id := $object_id, model := $model) AS arrival,
    (SELECT timezone FROM stpme_models WHERE model = $model AND part = 'destinations') AS timezone,
    (
        SELECT list({min_lon: min_lon, min_lat: min_lat, max_lon: max_lon, max_lat: max_lat, visits: fixes} ORDER BY fixes DESC)
        FROM stpme_cells WHERE model = $model AND grid = 'state' AND fixes > 0
    )[:$most_cells] AS cells;
