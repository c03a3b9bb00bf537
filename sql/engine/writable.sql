-- One row: whether a database can be written to.
SELECT NOT readonly AS writable FROM duckdb_databases() WHERE database_name = $database;
