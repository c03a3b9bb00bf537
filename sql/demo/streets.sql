-- One row for each street that one taxi drove along, as told by every fourth of its fixes.
WITH sparse AS (
    SELECT list_filter(traj, lambda fix, i: i % 4 = 1 OR i = len(traj)) AS traj
    FROM later_trips
    ORDER BY abs(len(traj) - 21), trip_id
    LIMIT 1
),
driven AS (
    SELECT *, row_number() OVER (PARTITION BY name ORDER BY seq) - seq AS stretch
    FROM sparse, match_route(traj) JOIN stpme_road_edges USING (edge_id)
)
SELECT
    name AS street,
    strftime(min(enter_ts), '%H:%M:%S') AS entered,
    count(*) AS blocks,
    round(avg(probability), 2) AS probability
FROM driven
GROUP BY name, stretch
ORDER BY min(seq);
