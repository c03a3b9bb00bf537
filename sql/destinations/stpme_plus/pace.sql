-- One row: the median duration of a finished trip, and the median of their mean times between fixes.
SELECT quantile_disc(seconds, 0.5) AS trip_s, quantile_disc(seconds / gaps, 0.5) AS gap_s
FROM (
    SELECT (epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)) / 1e6 AS seconds, len(traj) - 1 AS gaps
    FROM training_trips
    WHERE finished
);
