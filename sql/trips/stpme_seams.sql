-- One row for each place from which a later load can take up a log: see udfs/loading/judging.py. Each log also has
-- a row at its first fix, which reaches everywhere.
CREATE TABLE stpme_seams (
    trips_table VARCHAR,
    object_id VARCHAR,
    trip_key VARCHAR,  -- the source's trip id, or ''
    ts TIMESTAMPTZ,
    reach_from TIMESTAMPTZ,
    reach_to TIMESTAMPTZ
);
COMMENT ON TABLE stpme_seams IS 'Places between trips from which load_trips can take up the log of an object.';
