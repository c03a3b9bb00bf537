-- One row, with an example of a date that can only be day first, one that can only be month first, one that could
-- be either, and one whose last part looks no more like a year than its first. Dots mean day first everywhere.
SELECT
    min(date) FILTER (a > 12 AND b <= 12) AS day_first,
    min(date) FILTER (b > 12 AND a <= 12) AS month_first,
    min(date) FILTER (a <= 12 AND b <= 12 AND a <> b AND NOT contains(date, '.')) AS either,
    coalesce(bool_or(a <> b), false) AS order_matters,
    CASE
        WHEN max(c) <= 31 AND max(b) <= 12 AND (count(DISTINCT c) > count(DISTINCT a) OR max(c) > year(today()) - 2000)
            THEN min(date)
    END AS year_first
FROM (
    SELECT date, part.a::INTEGER AS a, part.b::INTEGER AS b, try_cast(part.c AS INTEGER) AS c
    FROM (
        SELECT date, regexp_extract(date, '(\d+)\D+(\d+)\D+(\d+)', ['a', 'b', 'c']) AS part
        FROM (SELECT DISTINCT regexp_extract(ts::VARCHAR, $pattern, 1) AS date FROM spelled)
        WHERE date <> ''
    )
);
