-- One row for each table that load_trips made, in lower case.
SELECT lower(schema_name), lower(table_name) FROM stpme_trips_tables;
