-- One row for each of the latest trips of each object that has made more than one. This is all that stpme_plus
-- knows of an object: no weight belongs to one.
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

INSERT INTO stpme_past_trips BY NAME
SELECT * EXCLUDE (trip)
FROM plus_sample
WHERE recency <= $remembered AND object_id IN (SELECT object_id FROM plus_sample WHERE recency = 2)
ORDER BY object_id, recency;
