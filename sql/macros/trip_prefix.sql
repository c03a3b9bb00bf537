-- The usable fixes in the first share of a trajectory's duration, with all their fields.
CREATE OR REPLACE TEMP MACRO trip_prefix(traj, share) AS
list_select(traj, stpme_prefix_positions(traj, share::DOUBLE));
