-- A hash of a model's rows in one table, whatever their order.
SELECT (coalesce(sum(hash(*COLUMNS(*))), 0) % 9223372036854775807)::BIGINT AS hash
FROM query_table($table)
WHERE model = $model;
