-- One row: the times of the first usable fix and the last.
SELECT min(ts) AS first_ts, max(ts) AS last_ts FROM log_fixes;
