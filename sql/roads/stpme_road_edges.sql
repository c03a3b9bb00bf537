-- One row for each edge. Rows with no id, no ends or no line in degrees are left out. Before training, a vehicle
-- is taken to keep its class's share of the limit.
CREATE TABLE stpme_road_edges (
    model VARCHAR,
    edge_id BIGINT,
    source BIGINT,
    target BIGINT,
    oneway BOOLEAN,  -- only from source to target
    speed_mps DOUBLE,  -- before training
    geometry GEOMETRY,
    length_m DOUBLE,
    road_class VARCHAR,
    lanes UTINYINT,
    limit_kmh DOUBLE,
    name VARCHAR,
    way_id BIGINT,
    class_id UTINYINT,  -- these three are its values in stpme_road_weights
    lanes_id UTINYINT,
    limit_id UTINYINT
);
COMMENT ON TABLE stpme_road_edges IS 'One row for each edge of a road network.';

INSERT INTO stpme_road_edges
SELECT
    $model, edge_id, source, target, oneway,
    CASE
        WHEN speed_mps > 0 AND speed_mps < 200 THEN greatest(speed_mps, 0.5)
        ELSE coalesce(usual_share, 0.8) * coalesce(posted_kmh, usual_kmh, 50) / 3.6
    END,
    ST_GeomFromWKB(wkb), length_m, road_class, lanes, posted_kmh, name, way_id,
    coalesce(class_id, 0), least(coalesce(lanes, 0), 15), least(round(coalesce(posted_kmh, 0) / 10), 15)
FROM (
    SELECT *, stpme_line_length_m(wkb) AS length_m, CASE WHEN limit_kmh BETWEEN 3 AND 300 THEN limit_kmh END AS posted_kmh
    FROM given_edges
    WHERE edge_id IS NOT NULL AND source IS NOT NULL AND target IS NOT NULL AND wkb IS NOT NULL
)
LEFT JOIN road_classes USING (road_class)
WHERE length_m IS NOT NULL;
