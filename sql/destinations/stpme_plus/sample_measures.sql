-- One row: the sample's fixes, and the median over its trips of the mean time between them.
SELECT
    coalesce(sum(len(traj)), 0) AS fixes,
    quantile_disc((epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)) / 1e6 / (len(traj) - 1), 0.5) AS gap_s
FROM thinned_sample;
