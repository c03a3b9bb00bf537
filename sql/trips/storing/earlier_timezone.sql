-- One row: the zone that the table's wall-clock times were taken to be in, if it has any of the objects just read.
SELECT any_value(timezone)
FROM stpme_trips_tables
WHERE trips_table = $table
    AND EXISTS (FROM stpme_seams WHERE trips_table = $table AND object_id IN (SELECT object_id FROM fixes));
