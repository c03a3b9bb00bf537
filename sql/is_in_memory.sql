-- One row: whether a database has no file.
SELECT path IS NULL AND NOT readonly AS in_memory FROM duckdb_databases() WHERE database_name = $database;
