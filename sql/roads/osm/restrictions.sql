-- One row for each turn restriction that holds for cars at all hours, by its from way and its to way. Its via is
-- a node or a single way.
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
