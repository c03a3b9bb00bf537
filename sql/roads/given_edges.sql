-- One row for each row of the job's source, with every column that an edge may have, and plain lines: no third
-- coordinate, and no MULTILINESTRING around a single part.
CREATE TEMP MACRO flat_line(parts) AS CASE WHEN len(parts) = 1 THEN ST_AsWKB(ST_GeomFromGeoJSON(
    to_json({type: 'LineString', coordinates: list_transform(parts[1], lambda point: point[:2])})
)) END;
CREATE TEMP MACRO parts_of(shape) AS CASE shape ->> 'type'
    WHEN 'LineString' THEN [try_cast(shape -> 'coordinates' AS DOUBLE[][])]
    WHEN 'MultiLineString' THEN try_cast(shape -> 'coordinates' AS DOUBLE[][][])
END;

CREATE TEMP VIEW given_edges AS
SELECT
    edge_id::BIGINT AS edge_id,
    source::BIGINT AS source,
    target::BIGINT AS target,
    coalesce(oneway::BOOLEAN, false) AS oneway,
    speed_mps::DOUBLE AS speed_mps,
    ST_AsWKB(geometry::GEOMETRY) AS given_wkb,
    CASE
        WHEN given_wkb[:5] = '\x01\x02\x00\x00\x00'::BLOB THEN given_wkb
        ELSE flat_line(parts_of(ST_AsGeoJSON(ST_GeomFromWKB(given_wkb))::JSON))
    END AS wkb,
    lower(road_class::VARCHAR) AS road_class,
    try_cast(lanes AS UTINYINT) AS lanes,
    try_cast(limit_kmh AS DOUBLE) AS limit_kmh,
    name::VARCHAR AS name,
    try_cast(way_id AS BIGINT) AS way_id
FROM (
    FROM source
    UNION ALL BY NAME
    SELECT NULL AS oneway, NULL AS speed_mps, NULL AS road_class, NULL AS lanes, NULL AS limit_kmh, NULL AS name, NULL AS way_id
    WHERE false
);
