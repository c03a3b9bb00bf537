-- One row for each zone in which earlier loads read the wall-clock times of the objects just read, with one of those.
SELECT timezone, min(object_id)
FROM stpme_object_zones
WHERE trips_table = $table AND object_id IN (SELECT object_id FROM fixes WHERE is_wall)
GROUP BY timezone
ORDER BY timezone;
