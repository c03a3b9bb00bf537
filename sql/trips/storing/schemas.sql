-- One row for each schema of a database.
SELECT lower(schema_name) FROM duckdb_schemas() WHERE database_name = $database;
