-- One row: the median, over the sample's trips, of the mean time between fixes.
SELECT quantile_disc((epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)) / 1e6 / (len(traj) - 1), 0.5) AS gap_s
FROM thinned_sample;
