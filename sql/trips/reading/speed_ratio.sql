-- One row: the speeds that the sheet just read states, over those in m/s that its positions show, on short fast steps.
SELECT median(stated / (metres / seconds)) AS ratio, count(*) AS steps
FROM (
    SELECT
        (speed + lag(speed) OVER log) / 2 AS stated,
        (ts - lag(ts) OVER log) / 1e6 AS seconds,
        111195 * sqrt(((lon - lag(lon) OVER log) * cos(radians(lat))) ** 2 + (lat - lag(lat) OVER log) ** 2) AS metres,
        abs(speed - lag(speed) OVER log) AS change
    FROM (FROM fixes WHERE file >= $first_file AND problem IS NULL LIMIT 200000)
    WINDOW log AS (PARTITION BY object_id, trip_key ORDER BY ts)
)
WHERE seconds BETWEEN 0.5 AND 180 AND metres > 2 * seconds AND change < stated / 4;
