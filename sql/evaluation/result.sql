-- One row for each method and share, the method with the least miss first.
FROM figures
ORDER BY max(mean_miss_km) FILTER (share IS NULL) OVER (PARTITION BY method), method, share NULLS LAST;
