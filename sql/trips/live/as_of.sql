-- One row: the time in `asked`, and whether it could be read. By default it is that of the newest fix, unless a wrong
-- clock has put that in the future.
SELECT
    CASE
        WHEN as_of IS NULL
            THEN (SELECT coalesce(max(ts) FILTER (ts < epoch_us(now()) + 86400e6), max(ts), 0) FROM log_fixes)
        WHEN instant & 1 = 1 THEN stpme_utc_of_wall($clock, instant >> 1)
        ELSE instant >> 1
    END AS until,
    as_of IS NULL OR instant IS NOT NULL
FROM (SELECT as_of, stpme_time(as_of, 'unknown', false) AS instant FROM asked);
