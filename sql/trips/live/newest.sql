-- One row: the time of the newest fix, leaving aside those of wrong clocks. These are times in the future, unless most
-- objects report such, and up to ten fixes that follow a silence of all objects, of over `$gap` and the usual interval.
WITH believed AS (
    SELECT ts, count(*) AS fixes
    FROM log_fixes
    WHERE ts < epoch_us(now()) + 60e6 OR (
        SELECT 2 * count(DISTINCT object_id) FILTER (ts > epoch_us(now())) > count(DISTINCT object_id) FROM log_fixes
    )
    GROUP BY ts
    ORDER BY ts DESC
    LIMIT 100
),
steps AS (
    SELECT lead(ts) OVER back AS ts_before, ts - ts_before AS silence, sum(fixes) OVER back AS fixes_after
    FROM believed
    WINDOW back AS (ORDER BY ts DESC)
)
SELECT coalesce(min(ts_before), (SELECT max(ts) FROM believed), 0) AS ts
FROM steps
WHERE fixes_after <= 10 AND silence > greatest($gap, (SELECT 3.5 * quantile_disc(silence, 0.5) FROM steps));
