-- One row for each of the k cells in which a trip under way is likeliest to end.
CREATE OR REPLACE TEMP MACRO predict_destination(traj, k := 5, object_id := NULL, model := 'default') AS TABLE
SELECT unnest(
    stpme_rank(stpme_load('destination', model), k::BIGINT, traj, object_id::VARCHAR), recursive := true
) AS ranked;
