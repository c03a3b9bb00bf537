-- One row for each of the latest trips of each object. This is all that stpme_plus knows of an object: no weight
-- belongs to one.
CREATE TABLE stpme_past_trips (
    model VARCHAR,
    object_id VARCHAR,
    recency INTEGER,  -- 1 for the object's latest trip
    started_ts TIMESTAMPTZ,
    origin_lon DOUBLE,
    origin_lat DOUBLE,
    end_lon DOUBLE,
    end_lat DOUBLE,
    destination_cell BIGINT
);
COMMENT ON TABLE stpme_past_trips IS 'One row for each of the latest trips of each object: its two ends.';

DELETE FROM stpme_past_trips WHERE model = $model;

INSERT INTO stpme_past_trips BY NAME
SELECT * EXCLUDE (fingerprint)
FROM trip_ends
WHERE object_id IS NOT NULL AND recency <= $remembered
ORDER BY started_ts DESC, object_id, recency
LIMIT $most_trips;
