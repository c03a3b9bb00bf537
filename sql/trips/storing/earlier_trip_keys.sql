-- Where a row of the source is a trip with no id, format 1 made one up with DuckDB's hash. If the table has such a trip,
-- known by its object and its first and last fix, the row takes that id, so that it is not stored a second time.
UPDATE fixes SET trip_key = old.trip_key
FROM (
    SELECT object_id, trip_key, min((ts, lon, lat)) AS first_fix, max((ts, lon, lat)) AS last_fix
    FROM log_fixes
    WHERE regexp_full_match(trip_key, '[0-9a-f]{16}')
    GROUP BY object_id, trip_key
) AS new
JOIN (
    SELECT object_id, trip_key, min((ts, lon, lat)) AS first_fix, max((ts, lon, lat)) AS last_fix
    FROM stpme_earlier_fixes($first_ts::BIGINT, $last_ts::BIGINT)
    WHERE regexp_full_match(trip_key, '[0-9a-f]{16}')
    GROUP BY object_id, trip_key
) AS old USING (object_id, first_fix, last_fix)
WHERE fixes.object_id = new.object_id AND fixes.trip_key = new.trip_key AND new.trip_key <> old.trip_key;
