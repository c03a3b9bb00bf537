-- One row for each turn restriction that holds for cars at all hours, and whose via is a node.
CREATE TEMP TABLE osm_restrictions AS
SELECT
    id,
    starts_with(sign, 'only_') AS is_only,
    ends_with(sign, '_u_turn') AS is_u_turn,
    from_way::BIGINT AS from_way,
    try_cast(regexp_extract(members, 'n(\d+)@via', 1) AS BIGINT) AS via,
    to_way::BIGINT AS to_way
FROM (
    SELECT *, coalesce(tag(tags, 'restriction:motorcar'), tag(tags, 'restriction')) AS sign FROM osm_objects WHERE kind = 'r'
),
    unnest(regexp_extract_all(members, 'w(\d+)@from', 1)) AS froms (from_way),
    unnest(regexp_extract_all(members, 'w(\d+)@to', 1)) AS tos (to_way)
WHERE regexp_matches(sign, '^(no|only)_') AND via IS NOT NULL AND coalesce(tag(tags, 'except'), '') NOT LIKE '%motorcar%';
