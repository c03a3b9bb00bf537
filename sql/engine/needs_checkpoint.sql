-- One row: whether a database with no file has grown past 1 GB. It keeps the rows of replaced models until a
-- checkpoint, which nothing else starts, and which takes a second or so.
SELECT path IS NULL AND (SELECT sum(memory_usage_bytes) FROM duckdb_memory()) > 1e9 AS is_needed
FROM duckdb_databases()
WHERE database_name = $database;
