-- One row about the usable fixes.
SELECT
    count(*) AS fixes,
    count(*) FILTER (is_wall) AS wall_fixes,
    min(ts) AS first_ts,
    max(ts) AS last_ts,
    coalesce(bool_and(ts % 86400000000 = 0), false) AS are_dates
FROM fixes
WHERE problem IS NULL;
