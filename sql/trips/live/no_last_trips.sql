-- No rows, for a source with no usable fix.
CREATE TEMP TABLE last_trips (
    object_id VARCHAR, source_trip_id VARCHAR, traj STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE)[]
);
