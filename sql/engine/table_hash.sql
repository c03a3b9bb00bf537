-- A hash of a model's rows in one table, whatever their order; NULL if it has none.
SELECT (sum(hash(*COLUMNS(*))) % 9223372036854775807)::BIGINT AS hash
FROM query_table($table)
WHERE model = $model;
