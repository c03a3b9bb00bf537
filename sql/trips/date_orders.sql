-- One row: an example of a date that can only be day first, one that can only be month first, and one that could
-- be either. No country puts the month first and dots between.
SELECT
    min(date) FILTER (a > 12 AND b <= 12) AS day_first,
    min(date) FILTER (b > 12 AND a <= 12) AS month_first,
    min(date) FILTER (a <= 12 AND b <= 12 AND a <> b AND NOT contains(date, '.')) AS either
FROM (
    SELECT date, part.a::INTEGER AS a, part.b::INTEGER AS b
    FROM (
        SELECT date, regexp_extract(date, '(\d\d?)[-/.] ?(\d\d?)', ['a', 'b']) AS part
        FROM (SELECT DISTINCT regexp_extract(ts::VARCHAR, $pattern, 1) AS date FROM spelled)
        WHERE date <> ''
    )
);
