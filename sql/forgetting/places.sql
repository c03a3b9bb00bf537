-- One row for each table or view of any attached database that has trips or objects, tables first.
SELECT
    database_name, schema_name, table_name,
    bool_or(lower(column_name) = 'traj') AS has_trips,
    bool_or(lower(column_name) = 'object_id') AS has_objects,
    table_oid IN (SELECT table_oid FROM duckdb_tables()) AS is_table
FROM duckdb_columns()
WHERE database_name NOT IN ('system', 'temp')
GROUP BY database_name, schema_name, table_name, table_oid
HAVING has_trips OR has_objects
ORDER BY database_name <> $database, is_table DESC, database_name, schema_name, table_name;
