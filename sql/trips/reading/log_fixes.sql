-- One row for each fix to be judged, with its time in UTC. `stored_fixes` has those that earlier loads stored.
CREATE TEMP TABLE stored_fixes (
    file INTEGER, object_id VARCHAR, trip_key VARCHAR, ts BIGINT, lon DOUBLE, lat DOUBLE, rule UTINYINT,
    origin UTINYINT, heading_deg FLOAT, speed_mps FLOAT
);

SET VARIABLE clock = $clock;
SET VARIABLE steady_offset = $steady_offset::BIGINT;
SET VARIABLE mps_by_file = $mps_by_file::FLOAT[];

CREATE TEMP VIEW timed_fixes AS
SELECT
    * EXCLUDE (is_wall, speed) REPLACE (
        CASE
            WHEN NOT is_wall THEN ts
            WHEN getvariable('steady_offset') IS NOT NULL THEN ts - getvariable('steady_offset')
            ELSE stpme_utc_of_wall(getvariable('clock'), ts)
        END AS ts
    ),
    CASE WHEN speed IS NOT NULL THEN speed * getvariable('mps_by_file')[file + 1] END AS speed_mps,
    rowid AS row
FROM fixes;

CREATE TEMP VIEW log_fixes AS
SELECT * EXCLUDE (problem, given, row), 2::UTINYINT AS origin FROM timed_fixes WHERE problem IS NULL
UNION ALL BY NAME
FROM stored_fixes;
