-- One row for each trip that may be going on.
CREATE TEMP TABLE last_trips (
    object_id VARCHAR,
    source_trip_id VARCHAR,
    traj STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE, heading_deg DOUBLE, speed_mps DOUBLE)[],
    start_ts TIMESTAMPTZ,
    end_ts TIMESTAMPTZ,
    rule VARCHAR,
    silent_ts TIMESTAMPTZ  -- after which the object counts as silent; 1970 if it is at rest
);
