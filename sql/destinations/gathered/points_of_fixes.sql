-- One row for each fix of the training trips.
CREATE OR REPLACE TEMP VIEW points AS
SELECT unnest(traj, recursive := true) FROM training_trips;
