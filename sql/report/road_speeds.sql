-- One row for each straight piece of the main edges, with the mean speed of its directions at some hours of a workday.
WITH edges AS (
    SELECT edge_id, (ST_AsGeoJSON(geometry) -> 'coordinates')::DOUBLE[][] AS points, speed_mps
    FROM stpme_road_edges
    WHERE model = $model
    QUALIFY sum(len(points) - 1) OVER (ORDER BY speed_mps DESC, edge_id) <= $most_pieces
),
speeds AS (
    SELECT edge_id, list(kmh ORDER BY hour) AS kmh
    FROM (
        SELECT edge_id, hour, least(3.6 * avg(speed_mps), 255)::UTINYINT AS kmh
        FROM stpme_road_speeds
        WHERE model = $model AND NOT weekend AND list_contains($hours, hour) AND edge_id IN (SELECT edge_id FROM edges)
        GROUP BY ALL
    )
    GROUP BY edge_id
)
SELECT points[i][1] AS from_lon, points[i][2] AS from_lat, points[i + 1][1] AS to_lon, points[i + 1][2] AS to_lat, kmh
FROM (SELECT *, unnest(range(1, len(points))) AS i FROM edges JOIN speeds USING (edge_id))
ORDER BY speed_mps, edge_id, i;
