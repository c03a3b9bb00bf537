-- One row for each trip. The type of `traj` is that of the batch `new_trips`.
CREATE TABLE $trips AS
SELECT '' AS trip_id, object_id, traj, finished, start_ts, end_ts, source_trip_id, rule, file FROM new_trips LIMIT 0;
COMMENT ON TABLE $trips IS 'One row for each trip. Made by load_trips.';
