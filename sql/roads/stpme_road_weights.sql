-- One row for each weight of the travel time model (udfs/roads/travel_time.py) that training touched.
CREATE TABLE stpme_road_weights (
    model VARCHAR,
    attribute VARCHAR,
    value BIGINT,  -- an edge's edge_id, class_id, lanes_id or limit_id
    forward BOOLEAN,  -- for an edge
    slot SMALLINT,  -- the hour or the period, for the attributes that have one
    speed FLOAT,  -- ω: a share of the edge's speed_mps
    dispersion FLOAT,  -- γ, in seconds
    speed_seen FLOAT,  -- the summed squares of the slopes so far, from which training can go on
    dispersion_seen FLOAT
);
COMMENT ON TABLE stpme_road_weights IS 'One row for each weight on the speed of edges. See the view stpme_road_speeds.';

DELETE FROM stpme_road_weights WHERE model = $model;
INSERT INTO stpme_road_weights SELECT $model, * FROM learnt_weights;
