-- A trajectory as a GEOMETRY line.
CREATE OR REPLACE TEMP MACRO trajectory_geometry(traj) AS ST_GeomFromWKB(stpme_line_wkb(traj));
