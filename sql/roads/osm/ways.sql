-- One row for each way that a car may drive, with its nodes in the direction of travel if it is one-way. A node
-- is text such as n17x-8.64y41.16, or n17xy where the extract lacks it.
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
    FROM osm_ways
    WHERE way_id IN (SELECT way_id FROM osm_ways GROUP BY way_id HAVING count(*) > 1)
    QUALIFY row_number() OVER (PARTITION BY way_id ORDER BY length(members) DESC, osm_ways) > 1
);
