-- For each fix of a trajectory, how long before the last one it was and how far from it.
CREATE TEMP MACRO stpme_looking_back(traj, here) AS [
    {
        s: (epoch_us(here.ts) - epoch_us(fix.ts)) / 1e6,
        m: stpme_metres(fix.lon, fix.lat, here.lon, here.lat)
    }
    FOR fix IN traj
];

-- How long the object has stayed within `stop_m`, or 0 if it has made over 1 m/s in the last half minute.
CREATE TEMP MACRO stpme_standing_s(back, stop_m) AS
CASE
    WHEN [fix.m > fix.s FOR fix IN back IF fix.s >= 30][-1] IS NOT false THEN 0
    ELSE back[1 - list_position(list_reverse([true] || [fix.m > stop_m FOR fix IN back]), true)].s
END;

-- One row for each object that is on a trip at `$as_of`. Where stops cut the trips, it must also have moved, and where
-- ids do, it must not have reported since without one.
CREATE TEMP TABLE under_way AS
SELECT source_trip_id AS trip_id, object_id, traj, stpme_standing_s(back, $stop_m) AS standing_s
FROM (SELECT *, stpme_looking_back(traj, here) AS back FROM (SELECT *, traj[-1] AS here FROM last_trips))
LEFT JOIN (
    SELECT object_id, max(ts) AS idle_ts FROM log_fixes WHERE rule = stpme_rule('no_trip') GROUP BY object_id
) USING (object_id)
WHERE epoch_us(silent_ts) >= $as_of
    AND (idle_ts IS NULL OR idle_ts <= epoch_us(end_ts))
    AND (rule NOT IN ('stops', 'track') OR stpme_clean_trip(NULL, traj).reach_m > $stop_m / 2)
QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY end_ts DESC, start_ts DESC, source_trip_id) = 1
ORDER BY object_id;
