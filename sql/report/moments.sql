-- One row for each of a few held-out trips at each twentieth of its duration: what the model then said. The trips are
-- picked by fingerprint, not by how well they went.
WITH shown AS (
    SELECT fingerprint, object_id, traj AS whole FROM test_trips ORDER BY len(traj) < 8, fingerprint LIMIT $trips
),
cut AS (
    SELECT *, list_select(whole, stpme_prefix_positions(whole, percent / 100)) AS traj
    FROM shown, range(5, 100, 5) AS percents (percent)
)
SELECT
    *,
    stpme_rank($predictor, 5, traj, object_id) AS ranking,
    stpme_arrive($predictor, traj, object_id) AS arrival
FROM cut
ORDER BY whole[1].ts, fingerprint, percent;
