-- One row for each column of a table or view.
SELECT column_name
FROM duckdb_columns()
WHERE database_name = $database AND lower(schema_name) = lower($schema) AND lower(table_name) = lower($name);
