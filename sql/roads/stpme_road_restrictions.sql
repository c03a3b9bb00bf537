-- One row for each turn that a sign or a barrier forbids. A turn that is the only one allowed forbids all others.
CREATE TABLE stpme_road_restrictions (
    model VARCHAR,
    from_edge BIGINT,
    from_forward BOOLEAN,
    to_edge BIGINT,
    to_forward BOOLEAN,
    before_edge BIGINT,  -- if the turn is forbidden only to those who came onto from_edge from this one
    before_forward BOOLEAN
);
COMMENT ON TABLE stpme_road_restrictions IS 'One row for each turn that a sign or a barrier forbids.';

INSERT INTO stpme_road_restrictions
WITH arrows AS NOT MATERIALIZED (
    SELECT way_id, edge_id, forward, if(forward, source, target) AS tail, if(forward, target, source) AS head
    FROM stpme_road_edges, (VALUES (true), (false)) AS directions (forward)
    WHERE model = $model AND (forward OR NOT oneway)
),
-- The arrows that lead up to each sign, and the way that it names next.
via_ways AS (
    SELECT sign.*, a, b
    FROM osm_restrictions AS sign
    JOIN arrows AS a ON a.way_id = from_way
    JOIN arrows AS b ON b.way_id = via_way AND b.tail = a.head
    SEMI JOIN arrows AS c ON c.way_id = to_way AND c.tail = b.head
),
approaches AS (
    SELECT id, is_only, is_u_turn, NULL AS before, a, to_way
    FROM osm_restrictions JOIN arrows AS a ON a.way_id = from_way AND a.head = via_node
    UNION ALL
    SELECT id, is_only, false, a, b, to_way FROM via_ways
    UNION ALL
    SELECT id, is_only, false, NULL, a, via_way FROM via_ways WHERE is_only
),
forbidden AS (
    SELECT before, a, b
    FROM (
        SELECT id, is_only, before, a, b,
            b.way_id = to_way AND (a.way_id != to_way OR is_u_turn = (a.edge_id = b.edge_id)) AS is_named
        FROM approaches JOIN arrows AS b ON b.tail = a.head
    )
    QUALIFY bool_or(is_named) OVER (PARTITION BY id, a) AND bool_or(is_named) OVER (PARTITION BY id, a, b) != is_only
    UNION ALL
    SELECT NULL, a, b
    FROM osm_barriers
    JOIN arrows AS a ON a.head = node_id
    JOIN arrows AS b ON b.tail = node_id AND b.edge_id != a.edge_id
)
SELECT DISTINCT $model, a.edge_id, a.forward, b.edge_id, b.forward, before.edge_id, before.forward
FROM forbidden
ORDER BY ALL;
