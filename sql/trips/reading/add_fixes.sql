-- Add the fixes of one sheet, from the view `spelled`. A 'blank' row and an 'empty' trajectory are no fixes,
-- and are not counted.
INSERT INTO fixes
WITH read AS (
    SELECT
        file::INTEGER AS file,
        stpme_id(trip_id::VARCHAR) AS trip_key,
        coalesce(
            stpme_id(object_id::VARCHAR),
            CASE WHEN NOT $has_objects OR trip_key IS NOT NULL THEN ($objects::VARCHAR[])[file::INTEGER + 1] END
        ) AS object_key,
        stpme_time(ts, $date_order, $epoch_seconds) + 2 * (elapsed_s * 1e6)::BIGINT AS instant,
        stpme_in_hemisphere(stpme_degrees(lon), east_west) AS east,
        stpme_in_hemisphere(stpme_degrees(lat), north_south) AS north,
        CASE WHEN $rule = 'occupied' THEN stpme_flag(occupied) ELSE true END AS is_occupied,
        stpme_flag(finished) AS is_finished,
        stpme_number(heading) AS heading_deg,
        stpme_number(speed) AS speed_read,
        ts, lon, lat, occupied, object_id, broken
    FROM spelled
),
judged AS (
    SELECT
        *,
        CASE
            WHEN broken THEN 'unreadable row'
            WHEN instant BETWEEN 2 * $earliest AND 2 * $latest AND abs(east) <= 180 AND abs(north) <= 90
                AND (east <> 0 OR north <> 0) AND object_key IS NOT NULL AND is_occupied IS NOT NULL THEN NULL
            WHEN $is_trip_a_row AND lon IS NULL AND lat IS NULL AND (instant IS NOT NULL OR ts IS NULL)
                THEN if(trip_key IS NULL, 'blank', 'empty')
            WHEN NOT stpme_has_text(concat(ts, lon, lat, object_id)) THEN 'blank'
            WHEN instant IS NULL THEN if(stpme_is_missing(ts), 'no time', 'unreadable time')
            WHEN stpme_is_missing(lon) AND stpme_is_missing(lat) THEN 'no position'
            WHEN east IS NULL OR north IS NULL OR isnan(east + north)
                THEN if(stpme_is_missing(lon) OR stpme_is_missing(lat), 'no position', 'unreadable position')
            WHEN east = 0 AND north = 0 THEN 'at (0, 0)'
            WHEN object_key IS NULL THEN 'no object id'
            WHEN is_occupied IS NULL THEN 'unreadable occupied flag'
            WHEN instant NOT BETWEEN 2 * $earliest AND 2 * $latest THEN 'time out of range'
            ELSE 'position out of range'
        END AS problem
    FROM read
)
SELECT
    $first_file::INTEGER + file,
    object_key,
    coalesce(trip_key, ''),
    (instant >> 1) - (instant & 1) * coalesce($wall_offset::BIGINT, 0),
    instant & 1 = 1 AND $wall_offset IS NULL,
    east,
    north,
    CASE
        WHEN NOT is_occupied OR ($rule = 'trip_id' AND trip_key IS NULL) THEN stpme_rule('no_trip')
        WHEN $rule = 'trip_id' AND NOT is_finished THEN stpme_rule('unfinished')
        ELSE stpme_rule($rule)
    END,
    CASE WHEN heading_deg >= 0 AND heading_deg < 360 THEN heading_deg END,  -- for unknown, AIS has 360 or 511,
    CASE WHEN speed_read BETWEEN 0 AND 1e6 AND speed_read <> 102.3 THEN speed_read END,  -- and 102.3 knots
    problem,
    CASE WHEN problem LIKE 'unreadable%' THEN concat_ws(' | ', ts, lon, lat, occupied)[:200] END
FROM judged;
