-- One row for each log that has new fixes and stored ones. Its stored fixes from `start_ts` up to `end_ts` are to be
-- judged again, beside those from `from_ts` to `to_ts`. The ends are the nearest seams that no new fix reaches.
CREATE TEMP TABLE reopened AS
SELECT
    object_id,
    trip_key,
    coalesce(max(ts) FILTER (reach_to < first_ts), make_timestamptz(least(epoch_us(min(ts)), epoch_us(first_ts)) - 1))
        AS start_ts,
    coalesce(arg_max(reach_from, ts) FILTER (reach_to < first_ts), start_ts) AS from_ts,
    coalesce(min(ts) FILTER (reach_from > last_ts), 'infinity') AS end_ts,
    coalesce(arg_min(reach_to, ts) FILTER (reach_from > last_ts), 'infinity') AS to_ts
FROM stpme_seams
JOIN (
    SELECT object_id, trip_key, make_timestamptz(min(ts)) AS first_ts, make_timestamptz(max(ts)) AS last_ts
    FROM log_fixes
    GROUP BY ALL
) USING (object_id, trip_key)
WHERE trips_table = $table
GROUP BY object_id, trip_key, first_ts;

SELECT epoch_us(min(from_ts)) FROM reopened;
