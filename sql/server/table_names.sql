-- One row for each way to name each table or view that a client may read.
WITH relations (d, s, t) AS (
    SELECT database_name, schema_name, table_name FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name FROM duckdb_views() WHERE NOT internal
)
SELECT list_transform(path, lambda part: translate(part, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ', 'abcdefghijklmnopqrstuvwxyz'))
FROM relations, unnest(
    CASE
        WHEN d = 'stpme_pg' THEN [[d, s, t]]
        WHEN d = current_database() AND s = 'main' THEN [[d, s, t], [s, t], [t]]
        WHEN d = current_database() THEN [[d, s, t], [s, t]]
    END
) AS paths (path);
