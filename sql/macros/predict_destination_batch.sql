-- For each row of a table, its columns but traj, beside each of its k likeliest destinations.
CREATE OR REPLACE TEMP MACRO predict_destination_batch(source, k := 5, model := 'default') AS TABLE
SELECT stpme_row.* EXCLUDE (traj), unnest(ranking, recursive := true)
FROM (
    SELECT
        stpme_row,
        NULL AS object_id,  -- counts only where the table has no such column
        stpme_rank(stpme_load('destination', model), k::BIGINT, traj, object_id::VARCHAR) AS ranking
    FROM query('FROM ' || stpme_table_name(source)) AS stpme_row
    WHERE stpme_names_are_free(typeof(stpme_row))
);
