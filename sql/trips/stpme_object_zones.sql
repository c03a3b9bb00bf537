-- One row for each object whose times gave no zone, so that later loads read its clock in the same way.
CREATE TABLE stpme_object_zones (
    trips_table VARCHAR,  -- as in stpme_trips_tables
    object_id VARCHAR,
    timezone VARCHAR  -- that of its first such load
);
COMMENT ON TABLE stpme_object_zones IS 'One row for each object whose times gave no zone, with the zone taken for them.';

INSERT INTO stpme_object_zones
SELECT $table, object_id, $timezone
FROM wall_clock_objects ANTI JOIN (FROM stpme_object_zones WHERE trips_table = $table) USING (object_id);
