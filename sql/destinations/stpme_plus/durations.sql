-- One row: the median and the total duration of the finished trips being learned.
SELECT quantile_disc(duration_s, 0.5) AS median_s, sum(ceil(duration_s)::BIGINT) AS total_s
FROM trajectory_space
WHERE finished AND sign > 0;
