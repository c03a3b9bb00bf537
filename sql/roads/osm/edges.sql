-- One row for each edge: a way from one junction, end or missing node to the next. Its id is the way's, followed
-- by four digits that count its edges.
CREATE TEMP TABLE way_nodes AS
SELECT
    way_id, i::INTEGER AS i, split_part(node[2:], 'x', 1)::BIGINT AS node_id,
    i IN (1, size) OR node LIKE '%xy' OR before LIKE '%xy' OR after LIKE '%xy' AS is_end
FROM (
    SELECT
        way_id, len(nodes) AS size, generate_subscripts(nodes, 1) AS i, unnest(nodes) AS node,
        unnest(list_prepend('', nodes[:-2])) AS before, unnest(nodes[2:]) AS after
    FROM osm_ways
    WHERE len(nodes) > 1
);

CREATE TEMP TABLE cuts AS
SELECT way_id, list({i: i, node_id: node_id}).list_sort() AS cuts
FROM way_nodes
WHERE is_end OR node_id IN (SELECT node_id FROM way_nodes GROUP BY node_id HAVING count(*) > 1)
GROUP BY way_id;
DROP TABLE way_nodes;

CREATE TEMP TABLE source AS
SELECT
    way_id * 10000 + number AS edge_id, source, target, oneway, road_class, lanes, limit_kmh, name, way_id,
    ('LINESTRING (' || replace(regexp_replace(line, 'n-?\d+x', '', 'g'), 'y', ' ') || ')')::GEOMETRY AS geometry
FROM (
    SELECT osm_ways.* EXCLUDE (nodes), unnest(list_transform(range(1, len(cuts)), lambda n: {
        number: n, source: cuts[n].node_id, target: cuts[n + 1].node_id,
        line: array_to_string(nodes[cuts[n].i:cuts[n + 1].i], ',')
    }), recursive := true)
    FROM osm_ways JOIN cuts USING (way_id)
)
WHERE NOT contains(line, 'xy');
DROP TABLE osm_ways;
DROP TABLE cuts;
