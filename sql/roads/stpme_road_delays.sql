-- One row for each context that long drives were seen in (udfs/roads/delays.py).
CREATE TABLE stpme_road_delays (
    model VARCHAR,
    context BIGINT,  -- a hash of, say, the hour, or the areas where the drive starts and ends
    delay_s DOUBLE
);
COMMENT ON TABLE stpme_road_delays IS 'One row for each context of long drives, with the time it adds to that of the edges.';

DELETE FROM stpme_road_delays WHERE model = $model;
INSERT INTO stpme_road_delays SELECT $model, * FROM learnt_delays;
