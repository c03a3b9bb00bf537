-- One row for each object that is on a trip at `$as_of`. Where stops cut the trips, it must also have moved.
SELECT object_id, traj
FROM last_trips
WHERE epoch_us(silent_ts) >= $as_of
    AND (rule NOT IN ('stops', 'track') OR stpme_clean_trip(NULL, traj).reach_m > $stop_m / 2)
QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY end_ts DESC, start_ts DESC, source_trip_id) = 1
ORDER BY object_id;
