-- One row for each trip that began before those held out, in the place of the source.
CREATE OR REPLACE TEMP TABLE source AS
SELECT trip_id, object_id, finished, traj FROM split_trips WHERE NOT held_out;
