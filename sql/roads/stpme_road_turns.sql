-- One row for each turn at a junction that training trips came to. Elsewhere the prior holds (udfs/roads/turns.py).
CREATE TABLE stpme_road_turns (
    model VARCHAR,
    from_edge BIGINT,
    from_forward BOOLEAN,
    to_edge BIGINT,
    to_forward BOOLEAN,
    trips FLOAT,  -- how many took it; a trip that may have counts in part
    probability FLOAT,
    trips_by_course FLOAT[9]  -- by the direction from the trip's origin: N, NE, ..., NW, and still close to it
);
COMMENT ON TABLE stpme_road_turns IS 'One row for each turn at a junction that trips came to, with its probability.';

DELETE FROM stpme_road_turns WHERE model = $model;
INSERT INTO stpme_road_turns SELECT $model, * FROM learnt_turns;
