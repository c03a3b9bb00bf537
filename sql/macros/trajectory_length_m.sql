-- The metres along a trajectory, from fix to fix.
CREATE OR REPLACE TEMP MACRO trajectory_length_m(traj) AS stpme_length_m(traj);
