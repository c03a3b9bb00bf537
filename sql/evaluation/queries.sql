-- One row for each query: a test trip as far as it had come at a moment, and how it ended.
CREATE TEMP VIEW queries AS
SELECT
    trip, after_s, share, object_id, group_value, truth,
    list_filter(traj, lambda fix: epoch(fix.ts) - began <= after_s) AS traj
FROM (
    SELECT * EXCLUDE (moments), epoch(traj[1].ts) AS began, traj[-1] AS truth, unnest(moments, recursive := true)
    FROM test_trips JOIN moments USING (trip)
);
