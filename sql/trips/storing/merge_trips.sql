-- Put `recut_trips` in the place of the reopened trips. A row goes on as the first new trip that it overlaps, so that
-- the columns a user has added keep their values. Of rows that become one trip, the one with most values goes on.
CREATE TEMP TABLE successors AS
SELECT old.row, new.rowid AS new_row
FROM (
    SELECT
        rowid AS row, object_id, coalesce(source_trip_id, '') AS trip_key, start_ts, end_ts,
        list_count(list_value(UNPACK(COLUMNS(* EXCLUDE (traj))::VARCHAR))) AS filled
    FROM $trips
    WHERE end_ts >= make_timestamptz($earliest) AND rowid IN (FROM reopened_trips)
) AS old
ASOF JOIN recut_trips AS new
    ON old.object_id = new.object_id AND trip_key = coalesce(new.source_trip_id, '') AND old.start_ts <= new.end_ts
WHERE new.start_ts <= old.end_ts
QUALIFY row_number() OVER (PARTITION BY new_row ORDER BY filled DESC, old.start_ts) = 1;

DELETE FROM $trips WHERE rowid IN (FROM reopened_trips EXCEPT SELECT row FROM successors);

UPDATE $trips AS old
SET trip_id = new.trip_id, traj = new.traj, finished = new.finished, start_ts = new.start_ts, end_ts = new.end_ts,
    rule = new.rule, file = new.file
FROM successors
JOIN recut_trips AS new ON new.rowid = successors.new_row
WHERE old.end_ts >= make_timestamptz($earliest) AND old.rowid = successors.row
    AND (old.traj IS DISTINCT FROM new.traj OR old.finished IS DISTINCT FROM new.finished);

INSERT INTO $trips BY NAME FROM recut_trips WHERE rowid NOT IN (SELECT new_row FROM successors);
