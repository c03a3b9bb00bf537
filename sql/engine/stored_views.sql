-- One row for each view that stpme_db has stored in a database.
SELECT view_name
FROM duckdb_views()
WHERE database_name = $database AND schema_name = 'main' AND starts_with(view_name, 'stpme_');
