-- One row for each of a few trips under way: the prediction beside the truth.
WITH shown AS (
    SELECT trip_id, live.object_id, p, later_trips.traj[-1] AS truth
    FROM live JOIN later_trips USING (trip_id), predict_destination(live.traj, k := 1) AS p
    ORDER BY hash(trip_id)
    LIMIT 8
)
SELECT
    object_id AS taxi,
    arg_min(name, km_between(spots, p)) AS predicted,
    round(p.probability, 2) AS probability,
    strftime(p.arrival_ts, '%H:%M') AS at,
    arg_min(name, km_between(spots, truth)) AS went_to,
    strftime(truth.ts, '%H:%M') AS arrived,
    round(km_between(p, truth), 1) AS miss_km
FROM shown, spots
GROUP BY trip_id, object_id, p, truth
ORDER BY trip_id;
