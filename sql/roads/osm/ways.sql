-- One row for each way that a car may drive, with its nodes in the direction of travel if it is one-way. A node
-- is text such as n17x-8.64y41.16, or n17xy where the extract lacks it.
CREATE TEMP TABLE osm_ways AS
WITH tagged AS (
    SELECT
        id AS way_id, tags, members,
        tag(tags, 'highway') AS road_class,
        coalesce(tag(tags, 'motorcar'), tag(tags, 'motor_vehicle'), tag(tags, 'vehicle'), tag(tags, 'access')) AS access,
        coalesce(
            tag(tags, 'oneway'),
            if(tag(tags, 'junction') IN ('roundabout', 'circular') OR road_class = 'motorway', 'yes', 'no')
        ) AS direction,
        lower(replace(coalesce(tag(tags, 'maxspeed'), tag(tags, 'maxspeed:forward')), '%20%', '')) AS maxspeed
    FROM osm_objects
    WHERE kind = 'w'
)
SELECT
    way_id, road_class,
    direction IN ('yes', 'true', '1', '-1', 'reverse') AS oneway,
    try_cast(regexp_extract(tag(tags, 'lanes'), '^\d+') AS UTINYINT) AS lanes,
    CASE
        WHEN maxspeed = 'walk' THEN 7
        WHEN maxspeed LIKE '%:urban' THEN 50
        WHEN maxspeed LIKE '%:rural' THEN 90
        ELSE try_cast(regexp_extract(maxspeed, '^[\d.]+') AS DOUBLE) * if(maxspeed LIKE '%mph%', 1.609344, 1)
    END AS limit_kmh,
    unescaped(tag(tags, 'name')) AS name,
    if(direction IN ('-1', 'reverse'), list_reverse(string_split(members, ',')).array_to_string(','), members) AS members
FROM tagged
SEMI JOIN road_classes USING (road_class)
WHERE tag(tags, 'area') IS DISTINCT FROM 'yes'
    AND (
        coalesce(access, 'yes') NOT IN ('no', 'private', 'agricultural', 'forestry', 'emergency', 'military', 'psv', 'bus')
        OR tag(tags, 'taxi') IN ('yes', 'designated')
    );

-- Of two copies of a way, from extracts that overlap, the fuller stays.
DELETE FROM osm_ways
WHERE rowid IN (
    SELECT rowid
    FROM osm_ways
    WHERE way_id IN (SELECT way_id FROM osm_ways GROUP BY way_id HAVING count(*) > 1)
    QUALIFY row_number() OVER (PARTITION BY way_id ORDER BY length(members) DESC, osm_ways) > 1
);
