-- One row for each table that load_trips has made in this database. The user may have dropped it since.
CREATE TABLE stpme_trips_tables (
    trips_table VARCHAR,  -- schema.table as SQL would write it, in lower case
    schema_name VARCHAR,
    table_name VARCHAR
);
COMMENT ON TABLE stpme_trips_tables IS 'One row for each table of trips that load_trips has made.';

DELETE FROM stpme_rejected_fixes WHERE trips_table = $table;
DELETE FROM stpme_seams WHERE trips_table = $table;
DELETE FROM stpme_trips_tables WHERE trips_table = $table;
INSERT INTO stpme_trips_tables VALUES ($table, $schema, $name);
