-- One row: what was loaded, and what would make it unusable.
WITH edges AS NOT MATERIALIZED (FROM stpme_road_edges WHERE model = $model),
nodes AS (SELECT node, count(*) AS degree FROM (SELECT unnest([source, target]) AS node FROM edges) GROUP BY node)
SELECT
    count(*) AS edges,
    (SELECT count(*) FROM source) - count(*) AS skipped_edges,
    (SELECT count(*) FROM nodes) AS nodes,
    round(sum(length_m) / 1000, 1) AS length_km,
    (SELECT count(*) FROM stpme_road_restrictions WHERE model = $model) AS forbidden_turns,
    (SELECT min(edge_id) FROM (SELECT edge_id FROM edges GROUP BY edge_id HAVING count(*) > 1)) AS repeated_edge,
    (SELECT min(node) FROM nodes WHERE degree > $most_edges) AS crowded_node,
    (
        SELECT (ST_AsGeoJSON(geometry)::JSON -> '$.coordinates[0]')::DOUBLE[]
        FROM edges
        WHERE edge_id = (SELECT quantile_disc(edge_id, 0.5) FROM edges)
        LIMIT 1
    ) AS somewhere
FROM edges;
