-- One row: the speeds that the sheet just read states, over those in m/s that its positions show, on short fast steps.
SELECT median(stated / (metres / seconds)) AS ratio, count(*) AS steps
FROM (SELECT *, (speed + speed_before) / 2 AS stated FROM stpme_steps($first_file))
WHERE seconds BETWEEN 0.5 AND 180 AND metres > 2 * seconds AND abs(speed - speed_before) < stated / 4;
