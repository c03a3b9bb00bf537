-- One row for the last fix of each finished training trip.
CREATE OR REPLACE TEMP VIEW points AS
SELECT unnest(traj[-1]) FROM training_trips WHERE finished;
