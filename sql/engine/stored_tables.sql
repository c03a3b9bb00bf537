-- One row for each table that stpme_db has stored in a database.
SELECT table_name
FROM duckdb_tables()
WHERE database_name = $database AND schema_name = 'main' AND starts_with(table_name, 'stpme_');
