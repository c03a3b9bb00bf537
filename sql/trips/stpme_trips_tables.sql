-- One row for each table that load_trips has made in this database. The user may have dropped it since.
CREATE TABLE stpme_trips_tables (
    trips_table VARCHAR,  -- schema.table as SQL would write it, in lower case
    schema_name VARCHAR,
    table_name VARCHAR,
    thresholds VARCHAR  -- the options that it is cut by, where they are not the defaults
);
COMMENT ON TABLE stpme_trips_tables IS 'One row for each table of trips that load_trips has made.';

INSERT INTO stpme_trips_tables VALUES ($table, $schema, $name, $thresholds);
