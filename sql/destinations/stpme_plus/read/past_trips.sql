-- One row for each trip of $table, which is stpme_past_trips or trip_ends: by object, and the latest first.
SELECT * EXCLUDE (started_ts, cell_id), epoch_us(started_ts) AS started_ts
FROM query_table($table)
JOIN (SELECT cell_id, number AS cell FROM numbered_cells WHERE grid = 'destination') ON cell_id = destination_cell
WHERE model = $model
ORDER BY object_id, recency;
