-- One row for each table or view of this database that has trips or objects, tables first.
SELECT
    schema_name, table_name,
    bool_or(lower(column_name) = 'traj') AS has_trips,
    bool_or(lower(column_name) = 'object_id') AS has_objects,
    table_oid IN (SELECT table_oid FROM duckdb_tables()) AS is_table
FROM duckdb_columns()
WHERE database_name = $database
GROUP BY ALL
HAVING has_trips OR has_objects
ORDER BY is_table DESC, schema_name, table_name;
