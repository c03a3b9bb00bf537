-- The ids of the cells of the grid 'state' that a trajectory passes, once for each stay (Eq. 3).
CREATE OR REPLACE TEMP MACRO cell_sequence(traj, model := 'default') AS
stpme_sequence_in_model(stpme_load('cells', model), traj).cells;
