-- One row: the sample's fixes, the usual time between them, and the usual time between fixes as they were logged.
SELECT
    coalesce(sum(len(traj)), 0) AS fixes,
    quantile_disc((epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)) / 1e6 / (len(traj) - 1), 0.5) AS gap_s,
    quantile_disc(interval_s, 0.5) AS interval_s
FROM thinned_sample;
