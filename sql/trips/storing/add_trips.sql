-- Store a batch of trips. One that has no id in the source is named after its object and its start.
INSERT INTO $cut_trips BY NAME
SELECT
    CASE
        WHEN rule IN ('trip_id', 'unfinished') THEN source_trip_id
        ELSE concat_ws('/', object_id, source_trip_id, epoch_us(start_ts) // 1000)
    END AS trip_id,
    * EXCLUDE (silent_ts, ends_log)
FROM new_trips;
