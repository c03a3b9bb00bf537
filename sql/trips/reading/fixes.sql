-- One row for each fix read. In a usable one `problem` is NULL.
CREATE TEMP TABLE fixes (
    file INTEGER,  -- its place among the files read
    object_id VARCHAR,
    trip_key VARCHAR,  -- the source's trip id, or ''
    ts BIGINT,  -- microseconds since 1970
    is_wall BOOLEAN,  -- whether that is wall-clock time and not UTC
    lon DOUBLE,
    lat DOUBLE,
    rule UTINYINT,  -- a Rule
    heading_deg FLOAT,
    speed FLOAT,  -- in the source's unit
    problem VARCHAR,
    given VARCHAR  -- the values, where one cannot be read
);

SET VARIABLE rules = $rules;
CREATE TEMP MACRO stpme_rule(name) AS (list_position(getvariable('rules'), name) - 1)::UTINYINT;

-- One row for each step from a fix to the next, among the first fixes of the files from this number on.
CREATE TEMP MACRO stpme_steps(first_file) AS TABLE
SELECT
    object_id,
    trip_key,
    (ts - lag(ts) OVER log) / 1e6 AS seconds,
    stpme_metres(lag(lon) OVER log, lag(lat) OVER log, lon, lat) AS metres,
    speed,
    lag(speed) OVER log AS speed_before
FROM (FROM fixes WHERE file >= first_file AND problem IS NULL LIMIT 200000)
WINDOW log AS (PARTITION BY object_id, trip_key ORDER BY ts);

-- No rows, unless the fixes are for a table that has some already: see storing/earlier_fixes.sql.
CREATE TEMP MACRO stpme_earlier_fixes(first_ts, last_ts) AS TABLE SELECT object_id, trip_key, ts, lon, lat FROM fixes LIMIT 0;
