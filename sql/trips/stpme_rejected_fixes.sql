-- One row for each fix that load_trips read and left out of the trips.
CREATE TABLE stpme_rejected_fixes (
    trips_table VARCHAR,  -- as in stpme_trips_tables
    file VARCHAR,
    reason VARCHAR,
    object_id VARCHAR,
    ts TIMESTAMPTZ,
    lon DOUBLE,
    lat DOUBLE,
    given VARCHAR,  -- the values as the source has them, where one could not be read
    source_trip_id VARCHAR,
    heading_deg FLOAT,
    speed_mps FLOAT,
    rule VARCHAR  -- where a later load may yet put the fix in a trip, the rule that it comes under
);
COMMENT ON TABLE stpme_rejected_fixes IS 'One row for each fix that load_trips left out, with its file and the reason.';
