-- One row: the time of the newest fix, unless a wrong clock has put that in the future.
SELECT coalesce(max(ts) FILTER (ts < epoch_us(now()) + 86400e6), max(ts), 0) AS ts FROM log_fixes;
