-- One row for each edge of a model, in no fixed order: a sort here would double the memory.
SELECT
    edge_id, source, target, oneway, speed_mps::FLOAT AS prior_mps,
    class_id AS road_class, lanes_id AS lanes, limit_id AS "limit", ST_AsWKB(geometry) AS wkb
FROM stpme_road_edges
WHERE model = getvariable('model');
