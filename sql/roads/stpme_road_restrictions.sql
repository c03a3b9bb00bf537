-- One row for each turn that a sign forbids. The job's table osm_restrictions gives a node and two ways; a turn
-- that is the only one allowed forbids all others from that way.
CREATE TABLE stpme_road_restrictions (
    model VARCHAR,
    from_edge BIGINT,
    from_forward BOOLEAN,
    to_edge BIGINT,
    to_forward BOOLEAN
);
COMMENT ON TABLE stpme_road_restrictions IS 'One row for each turn that a sign forbids.';

INSERT INTO stpme_road_restrictions
WITH leaving AS (
    SELECT way_id, edge_id, oneway, unnest([source, target]) AS node, unnest([true, false]) AS forward
    FROM stpme_road_edges
    WHERE model = $model AND (source IN (SELECT via FROM osm_restrictions) OR target IN (SELECT via FROM osm_restrictions))
),
turns AS (
    SELECT
        sign.*, a.edge_id AS from_edge, NOT a.forward AS from_forward, b.edge_id AS to_edge, b.forward AS to_forward,
        b.way_id = to_way AND (from_way != to_way OR is_u_turn = (a.edge_id = b.edge_id)) AS is_named
    FROM osm_restrictions AS sign
    JOIN leaving AS a ON a.node = via AND a.way_id = from_way AND NOT (a.oneway AND a.forward)
    JOIN leaving AS b ON b.node = via AND (b.forward OR NOT b.oneway)
    QUALIFY bool_or(is_named) OVER (PARTITION BY sign.id, a.edge_id)
)
SELECT DISTINCT $model, from_edge, from_forward, to_edge, to_forward FROM turns WHERE is_named != is_only ORDER BY ALL;
