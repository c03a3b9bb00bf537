-- One row: how many rows of a table are the object's.
SELECT count(*) AS rows
FROM query_table($table)
WHERE object_id::VARCHAR = $object_id;
