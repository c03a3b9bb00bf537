-- The trips that are going on at the end of a source, for trips_under_way and `stpme predict`. Nothing is stored.

-- step: objects
-- One row for each object of the source.
-- reads: fixes
-- makes: objects
CREATE TEMP TABLE objects AS SELECT DISTINCT object_id FROM fixes WHERE object_id IS NOT NULL;

-- step: newest_time
-- One row: the time of the newest fix, ignoring those of wrong clocks. Times in the future are ignored, unless most
-- objects report such times. So are up to ten fixes that follow a silence of all objects, if it is longer than both
-- `$gap` and 3.5 usual intervals.
-- reads: usable_fixes
-- parameters: $gap
WITH believed AS (
    SELECT ts, count(*) AS fixes
    FROM usable_fixes
    WHERE ts < epoch_us(now()) + 60e6 OR (
        SELECT 2 * count(DISTINCT object_id) FILTER (ts > epoch_us(now())) > count(DISTINCT object_id) FROM usable_fixes
    )
    GROUP BY ts
    ORDER BY ts DESC
    LIMIT 100
),
steps AS (
    SELECT lead(ts) OVER back AS ts_before, ts - ts_before AS silence, sum(fixes) OVER back AS fixes_after
    FROM believed
    WINDOW back AS (ORDER BY ts DESC)
)
SELECT coalesce(min(ts_before), (SELECT max(ts) FROM believed), 0) AS ts
FROM steps
WHERE fixes_after <= 10 AND silence > greatest($gap, (SELECT 3.5 * quantile_disc(silence, 0.5) FROM steps));

-- step: parsed_as_of
-- One row: the time that the user asked for, in UTC. It is NULL if it cannot be parsed.
-- reads: asked
-- parameters: $clock
SELECT if(stpme_is_wall(tagged), stpme_utc_of_wall($clock, stpme_untagged(tagged)), stpme_untagged(tagged)) AS ts
FROM (SELECT stpme_time(as_of, 'unknown', false) AS tagged FROM asked);

-- step: rewind
-- Drops the fixes after `$as_of`, and the trips that are known to be over by then. A trip is known to be over if the
-- source has a column `finished` that says so, or is a table of trips that goes on for ten more minutes without it.
-- reads: usable_fixes, utc_fixes
-- changes: fixes
-- parameters: $says_finished, $is_trip_a_row, $as_of
DELETE FROM fixes
WHERE (object_id, trip_key) IN (
    SELECT (object_id, trip_key)
    FROM usable_fixes
    WHERE $says_finished OR ($is_trip_a_row AND EXISTS (FROM usable_fixes WHERE ts > $as_of + 600e6))
    GROUP BY object_id, trip_key
    HAVING max(ts) <= $as_of AND arg_max(rule, ts) = stpme_rule('trip_id')
);

DELETE FROM fixes WHERE rowid IN (SELECT row FROM utc_fixes WHERE ts > $as_of);

-- step: last_trips
-- One row for each trip that may be going on. It starts empty.
-- makes: last_trips
CREATE TEMP TABLE last_trips (
    object_id VARCHAR,
    source_trip_id VARCHAR,
    traj STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE, heading_deg DOUBLE, speed_mps DOUBLE)[],
    start_ts TIMESTAMPTZ,
    end_ts TIMESTAMPTZ,
    rule VARCHAR,
    silent_ts TIMESTAMPTZ  -- after which the object counts as silent; 1970 if it is at rest
);

-- step: add_last_trips
-- Adds such trips from the kernels.
-- reads: new_trips
-- changes: last_trips
INSERT INTO last_trips SELECT object_id, source_trip_id, traj, start_ts, end_ts, rule, silent_ts FROM new_trips;

-- step: standing_macros
-- Macros for how long an object has been standing. The first gives, for each fix of a trajectory, how long before
-- the last one it was and how far from it.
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

-- step: under_way
-- One row for each object that is on a trip at `$as_of`. Where stops cut the trips, it must also have moved. Where trip
-- ids do, it must not have reported since without one.
-- reads: last_trips, usable_fixes
-- parameters: $stop_m, $as_of
-- makes: under_way
CREATE TEMP TABLE under_way AS
SELECT source_trip_id AS trip_id, object_id, traj, stpme_standing_s(back, $stop_m) AS standing_s
FROM (SELECT *, stpme_looking_back(traj, here) AS back FROM (SELECT *, traj[-1] AS here FROM last_trips))
LEFT JOIN (
    SELECT object_id, max(ts) AS idle_ts FROM usable_fixes WHERE rule = stpme_rule('no_trip') GROUP BY object_id
) USING (object_id)
WHERE epoch_us(silent_ts) >= $as_of
    AND (idle_ts IS NULL OR idle_ts <= epoch_us(end_ts))
    AND (rule NOT IN ('stops', 'track') OR stpme_clean_trip(NULL, traj).reach_m > $stop_m / 2)
QUALIFY row_number() OVER (PARTITION BY object_id ORDER BY end_ts DESC, start_ts DESC, source_trip_id) = 1
ORDER BY object_id;

-- step: to_predict
-- One row for each trip that the source gives an id, and for each other object its last trip. A log that has no trip
-- gets a row too, with the cause.
-- reads: fixes, last_trips
-- makes: to_predict
CREATE TEMP TABLE to_predict AS
WITH logs AS (
    SELECT
        object_id,
        nullif(trip_key, '') AS source_trip_id,
        CASE
            WHEN bool_or(problem IS NULL) THEN 'the object has stopped, or is between trips'
            WHEN min(problem) = 'empty' THEN 'the trajectory is NULL or empty'
            ELSE 'no fix is usable: ' || mode(problem ORDER BY problem)
        END AS cause
    FROM fixes
    WHERE problem IS DISTINCT FROM 'blank'
    GROUP BY ALL
)
SELECT logs.source_trip_id AS trip_id, logs.object_id, traj, CASE WHEN traj IS NULL THEN cause END AS cause
FROM logs
LEFT JOIN last_trips
    ON logs.object_id = last_trips.object_id AND logs.source_trip_id IS NOT DISTINCT FROM last_trips.source_trip_id
ORDER BY ALL;

-- step: to_predict_as_of
-- One row for each object, with the trip that it is on or else the cause.
-- reads: objects, under_way
-- makes: to_predict
CREATE TEMP TABLE to_predict AS
SELECT trip_id, object_id, traj, CASE WHEN traj IS NULL THEN 'the object is on no trip at that time' END AS cause
FROM objects
LEFT JOIN under_way USING (object_id)
ORDER BY object_id;

-- step: predictions
-- One row for each likely destination of each row of the table named `$to_predict`. Its cause, if it has one, is the
-- problem. The macro needs constants, so the parameters reach it as variables.
-- parameters: $to_predict, $k, $model
-- makes: predictions
SET VARIABLE to_predict = $to_predict;
SET VARIABLE k = $k;
SET VARIABLE model = $model;
CREATE TEMP TABLE predictions AS
SELECT * EXCLUDE (cause) REPLACE (coalesce(cause, problem) AS problem)
FROM predict_destination_batch(getvariable('to_predict'), k := getvariable('k'), model := getvariable('model'));
