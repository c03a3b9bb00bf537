-- One row for each completed share of the later trips: the mean errors of the model, and of the last fix.
WITH cut AS (
    SELECT share, trip_prefix(traj, share) AS traj, traj[-1] AS truth
    FROM later_trips, unnest([0.1, 0.3, 0.5, 0.7, 0.9]) AS shares (share)
)
SELECT
    format('{:.0f}%', 100 * share::DOUBLE) AS completed,
    round(avg(km_between(guess, truth)), 2) AS miss_km,
    round(avg(km_between(traj[-1], truth)), 2) AS last_fix_miss_km,
    round(avg(abs(epoch(guess.ts - truth.ts))))::INTEGER AS time_error_s
FROM (SELECT *, estimate_arrival(traj) AS guess FROM cut)
GROUP BY share
ORDER BY share;
