-- For each method, the one with the least miss first: one row for each share or else each group, and one for all.
FROM figures
WHERE $group_by IS NULL OR group_by IS NOT NULL OR share IS NULL
ORDER BY
    max(mean_miss_km) FILTER (share IS NULL) OVER (PARTITION BY method), method, share IS NULL,
    try_cast(group_value AS DOUBLE) NULLS LAST, group_value NULLS LAST, share;
