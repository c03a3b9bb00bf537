-- One row for each training trip, without its fixes.
CREATE OR REPLACE TEMP TABLE trip_measures AS
SELECT object_id, finished, rule IN ('stops', 'track') AS is_cut_at_stops, len(traj) AS fixes, reach_m, traj[1].lat AS lat
FROM training_trips;
