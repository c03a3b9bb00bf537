-- Where the source uses an id for several trips, the first keeps it and the others add their object and start.
UPDATE $trips
SET trip_id = concat_ws('/', object_id, source_trip_id, epoch_us(start_ts) // 1000)
WHERE rowid IN (
    SELECT rowid
    FROM $trips
    WHERE trip_id IN (SELECT trip_key FROM new_keys)
    QUALIFY row_number() OVER (PARTITION BY trip_id ORDER BY start_ts, object_id) > 1
);
