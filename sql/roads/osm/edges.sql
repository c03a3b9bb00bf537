-- One row for each edge: a way from one junction, barrier, end or missing node to the next. Its id is the way's,
-- followed by four digits that count its edges.
CREATE TEMP MACRO node_id(node) AS split_part(node[2:], 'x', 1)::BIGINT;
CREATE TEMP MACRO is_missing(node) AS coalesce(node LIKE '%xy', true);
CREATE TEMP MACRO is_end(nodes, i) AS is_missing(nodes[i - 1]) OR is_missing(nodes[i]) OR is_missing(nodes[i + 1]);

CREATE TEMP VIEW way_nodes AS
SELECT way_id, unnest(list_transform(nodes, lambda node, i: {
    i: i::INTEGER, node_id: node_id(node), is_end: is_end(nodes, i)
}), recursive := true)
FROM (SELECT way_id, string_split(members, ',') AS nodes FROM osm_ways WHERE members != '');

CREATE TEMP TABLE junctions AS
SELECT node_id FROM way_nodes GROUP BY node_id HAVING count(*) > 1 AND NOT bool_and(is_end)
UNION ALL
FROM osm_barriers;

CREATE TEMP TABLE inner_cuts AS
SELECT way_id, list(i) AS inner_cuts FROM way_nodes SEMI JOIN junctions USING (node_id) WHERE NOT is_end GROUP BY way_id;
DROP TABLE junctions;

CREATE TEMP VIEW source AS
SELECT
    way_id * 10000 + number AS edge_id, node_id(line[1]) AS source, node_id(line[-1]) AS target,
    oneway, road_class, lanes, limit_kmh, name, way_id,
    'LINESTRING (' || replace(regexp_replace(array_to_string(line, ','), 'n-?\d+x', '', 'g'), 'y', ' ') || ')' AS geometry
FROM (
    SELECT * EXCLUDE (members, nodes, cuts), unnest(range(1, len(cuts))) AS number,
        unnest(list_transform(range(1, len(cuts)), lambda n: nodes[cuts[n]:cuts[n + 1]])) AS line
    FROM (
        SELECT osm_ways.*, string_split(members, ',') AS nodes, list_filter(
            range(1, len(nodes) + 1), lambda i: is_end(nodes, i) OR list_contains(inner_cuts, i)
        ) AS cuts
        FROM osm_ways LEFT JOIN inner_cuts USING (way_id)
    )
)
WHERE NOT is_missing(line[1]) AND NOT is_missing(line[-1]);
