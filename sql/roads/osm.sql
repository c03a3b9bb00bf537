-- From OpenStreetMap's objects to edges, barriers and turn restrictions.

-- step: tag_macros
-- Macros that read tags in osmium's text format, OPL. That format writes a space, a comma or an equals sign within a
-- tag by its code, as in %20%.
CREATE TEMP MACRO tag(tags, key) AS nullif(regexp_extract(tags, ',' || key || '=([^,]*)', 1), '');
CREATE TEMP MACRO unescaped(text) AS array_to_string(
    list_transform(string_split(text, '%'), lambda part, i: if(i % 2 = 0, chr(('0x' || part)::INTEGER), part)), ''
);

-- Of key:motorcar, key:motor_vehicle and key:vehicle, the most specific.
CREATE TEMP MACRO car_tag(tags, prefix := '', suffix := '') AS coalesce(
    tag(tags, prefix || 'motorcar' || suffix),
    tag(tags, prefix || 'motor_vehicle' || suffix),
    tag(tags, prefix || 'vehicle' || suffix)
);
CREATE TEMP MACRO admits(access) AS NOT list_has_all(
    ['no', 'private', 'agricultural', 'forestry', 'emergency', 'military', 'bus', 'official'], string_split(access, ';')
);
-- Whether the tags let in a car or a taxi; NULL where they do not say. The second heeds the general `access` too.
CREATE TEMP MACRO names_cars(tags) AS
if(admits(coalesce(tag(tags, 'taxi'), tag(tags, 'psv'))), true, admits(car_tag(tags)));
CREATE TEMP MACRO admits_cars(tags) AS coalesce(names_cars(tags), admits(tag(tags, 'access')));

-- step: osm_objects
-- One row for each node (n), way (w) and relation (r) in some OPL files.
-- parameters: $files
-- makes: osm_objects
SET VARIABLE opl_files = $files;
CREATE TEMP VIEW osm_objects AS
SELECT object[1] AS kind, object[2:]::BIGINT AS id, ',' || tags[2:] AS tags, members[2:] AS members
FROM read_csv(
    getvariable('opl_files'), buffer_size := 4000000, max_line_size := 2000000,
    delim := ' ', quote := '', escape := '', header := false, auto_detect := false, null_padding := true,
    columns := {object: 'VARCHAR', tags: 'VARCHAR', members: 'VARCHAR', node_lat: 'VARCHAR'}
);

-- step: osm_ways
-- One row for each way that a car may drive, with its nodes in the direction of travel if it is one-way. A node is text
-- such as n17x-8.64y41.16, or n17xy where the extract lacks it.
-- reads: osm_objects, road_classes
-- makes: osm_ways
CREATE TEMP TABLE osm_ways AS
WITH tagged AS (
    SELECT
        id AS way_id, tags, members,
        CASE
            WHEN tag(tags, 'route') = 'ferry' THEN CASE WHEN names_cars(tags) THEN 'ferry' END
            WHEN tag(tags, 'highway') IN ('busway', 'pedestrian', 'track') AND names_cars(tags) THEN 'service'
            ELSE tag(tags, 'highway')
        END AS road_class,
        coalesce(
            car_tag(tags, prefix := 'oneway:'),
            CASE
                WHEN car_tag(tags, suffix := ':backward') = 'no' THEN 'yes'
                WHEN car_tag(tags, suffix := ':forward') = 'no' THEN '-1'
            END,
            tag(tags, 'oneway'),
            if(tag(tags, 'junction') IN ('roundabout', 'circular') OR road_class = 'motorway', 'yes', 'no')
        ) AS direction,
        direction IN ('-1', 'reverse') AS is_reversed,
        lower(replace(coalesce(
            if(is_reversed, tag(tags, 'maxspeed:backward'), NULL),
            tag(tags, 'maxspeed'), tag(tags, 'maxspeed:forward'), tag(tags, 'maxspeed:backward')
        ), '%20%', '')) AS maxspeed
    FROM osm_objects
    WHERE kind = 'w'
)
SELECT
    way_id, road_class,
    is_reversed OR direction IN ('yes', 'true', '1') AS oneway,
    try_cast(regexp_extract(tag(tags, 'lanes'), '^\d+') AS UTINYINT) AS lanes,
    CASE
        WHEN maxspeed LIKE '%walk' OR maxspeed LIKE '%:living_street' THEN 7
        WHEN maxspeed LIKE '%:urban' THEN 50
        WHEN maxspeed LIKE '%:rural' THEN 90
        ELSE try_cast(regexp_extract(maxspeed, '^([a-z]+:(zone:?)?)?([\d.]+)', 3) AS DOUBLE)  -- 30, or DE:zone30
            * CASE WHEN regexp_matches(maxspeed, 'mph|^(gb|us):') THEN 1.609344 WHEN maxspeed LIKE '%knots' THEN 1.852 ELSE 1 END
    END AS limit_kmh,
    unescaped(tag(tags, 'name')) AS name,
    if(is_reversed, list_reverse(string_split(members, ',')).array_to_string(','), members) AS members
FROM tagged
SEMI JOIN road_classes USING (road_class)
WHERE tag(tags, 'area') IS DISTINCT FROM 'yes'
    AND coalesce(admits_cars(tags), tag(tags, 'service') IS DISTINCT FROM 'emergency_access');

-- Of two copies of a way, from extracts that overlap, the fuller stays.
DELETE FROM osm_ways
WHERE rowid IN (
    SELECT rowid
    FROM osm_ways AS way
    WHERE way_id IN (SELECT way_id FROM osm_ways GROUP BY way_id HAVING count(*) > 1)
    QUALIFY row_number() OVER (PARTITION BY way_id ORDER BY length(members) DESC, way) > 1
);

-- step: osm_barriers
-- One row for each node that stops cars. Gates, toll booths and the like do so only if their access tags say it.
-- reads: osm_objects
-- makes: osm_barriers
CREATE TEMP TABLE osm_barriers AS
SELECT DISTINCT id AS node_id
FROM osm_objects
WHERE kind = 'n' AND NOT coalesce(
    admits_cars(tags),
    tag(tags, 'bollard') IS NOT DISTINCT FROM 'rising' OR tag(tags, 'barrier') NOT IN (
        'block', 'bollard', 'bus_trap', 'chain', 'cycle_barrier', 'debris', 'fence', 'full-height_turnstile',
        'horse_stile', 'jersey_barrier', 'kissing_gate', 'log', 'motorcycle_barrier', 'planter', 'rope', 'stile',
        'sump_buster', 'turnstile', 'wall'
    )
);

-- step: osm_restrictions
-- One row for each turn restriction that holds for cars at all hours, by its from way and its to way. Its via is a node
-- or a single way.
-- reads: osm_objects
-- makes: osm_restrictions
CREATE TEMP TABLE osm_restrictions AS
SELECT DISTINCT
    id,
    starts_with(sign, 'only_') AS is_only,
    ends_with(sign, '_u_turn') AS is_u_turn,
    from_way::BIGINT AS from_way,
    try_cast(regexp_extract(members, 'n(\d+)@via', 1) AS BIGINT) AS via_node,
    try_cast(regexp_extract(members, 'w(\d+)@via', 1) AS BIGINT) AS via_way,
    to_way::BIGINT AS to_way
FROM (
    SELECT *, coalesce(car_tag(tags, prefix := 'restriction:'), tag(tags, 'restriction')) AS sign
    FROM osm_objects
    WHERE kind = 'r'
),
    unnest(regexp_extract_all(members, 'w(\d+)@from', 1)) AS froms (from_way),
    unnest(regexp_extract_all(members, 'w(\d+)@to', 1)) AS tos (to_way)
WHERE regexp_matches(sign, '^(no|only)_')
    AND NOT ends_with(sign, '_on_red')
    AND len(regexp_extract_all(members, '@via')) = 1
    AND coalesce(tag(tags, 'hour_on'), tag(tags, 'day_on'), tag(tags, 'time')) IS NULL
    AND NOT regexp_matches(coalesce(tag(tags, 'except'), ''), 'motorcar|vehicle');

-- step: node_macros
-- Macros that read a node of a way. A way ends at its first and last node, and on either side of a missing one.
CREATE TEMP MACRO node_id(node) AS split_part(node[2:], 'x', 1)::BIGINT;
CREATE TEMP MACRO is_missing(node) AS coalesce(node LIKE '%xy', true);
CREATE TEMP MACRO is_end(nodes, i) AS is_missing(nodes[i - 1]) OR is_missing(nodes[i]) OR is_missing(nodes[i + 1]);

-- step: way_nodes
-- One row for each node of each way.
-- reads: osm_ways
-- makes: way_nodes
CREATE TEMP VIEW way_nodes AS
SELECT way_id, unnest(list_transform(nodes, lambda node, i: {
    i: i::INTEGER, node_id: node_id(node), is_end: is_end(nodes, i)
}), recursive := true)
FROM (SELECT way_id, string_split(members, ',') AS nodes FROM osm_ways WHERE members != '');

-- step: junctions
-- One row for each node where ways meet, and for each barrier.
-- reads: osm_barriers, way_nodes
-- makes: junctions
CREATE TEMP TABLE junctions AS
SELECT node_id FROM way_nodes GROUP BY node_id HAVING count(*) > 1 AND NOT bool_and(is_end)
UNION ALL
FROM osm_barriers;

-- step: inner_cuts
-- One row for each way that has junctions between its ends, with their positions in it.
-- reads: junctions, way_nodes
-- makes: inner_cuts
CREATE TEMP TABLE inner_cuts AS
SELECT way_id, list(i) AS inner_cuts FROM way_nodes SEMI JOIN junctions USING (node_id) WHERE NOT is_end GROUP BY way_id;

-- step: osm_edges
-- One row for each edge: a way from one junction, barrier, end or missing node to the next. Its id is the way's,
-- followed by four digits that count its edges.
-- reads: inner_cuts, osm_ways
-- makes: osm_edges
CREATE TEMP VIEW osm_edges AS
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
