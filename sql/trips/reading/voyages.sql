-- One row for each log that is a ship's at sea: for over an hour, it hardly ever stands still or drives fast.
SELECT object_id
FROM stpme_steps(0)
WHERE seconds > 0
GROUP BY object_id, trip_key
HAVING sum(seconds) > 3600 AND sum(seconds * (metres / seconds NOT BETWEEN 0.5 AND 14)::INTEGER) < 0.02 * sum(seconds);
