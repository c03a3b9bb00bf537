-- One row for each table or view of any attached database that has trips or objects; this database and tables first.
WITH places AS (
    SELECT
        database_name, schema_name, table_name,
        bool_or(lower(column_name) = 'traj') AS has_trips,
        bool_or(lower(column_name) = 'object_id') AS has_objects,
        table_oid IN (SELECT table_oid FROM duckdb_tables()) AS is_table
    FROM duckdb_columns()
    WHERE database_name NOT IN ('system', 'temp')
    GROUP BY ALL
)
SELECT database_name, schema_name, table_name, has_trips, has_objects AND is_table AS may_hold_it
FROM places
WHERE has_trips OR has_objects
ORDER BY database_name <> $database, is_table DESC, database_name, schema_name, starts_with(table_name, 'stpme_'), table_name;
