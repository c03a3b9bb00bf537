-- One row for each object that is on a trip at `$as_of`. Where stops cut the trips, it must also have moved, and where
-- ids do, it must not have reported since without one.
CREATE TEMP TABLE under_way AS
SELECT source_trip_id AS trip_id, object_id, traj
FROM last_trips
LEFT JOIN (
    SELECT object_id, max(ts) AS idle_ts FROM log_fixes WHERE rule = stpme_rule('no_trip') GROUP BY object_id
) USING (object_id)
WHERE epoch_us(silent_ts) >= $as_of
    AND (idle_ts IS NULL OR idle_ts <= epoch_us(end_ts))
    AND (rule NOT IN ('stops', 'track') OR stpme_clean_trip(NULL, traj).reach_m > $stop_m / 2)
QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY end_ts DESC, start_ts DESC, source_trip_id) = 1
ORDER BY object_id;
