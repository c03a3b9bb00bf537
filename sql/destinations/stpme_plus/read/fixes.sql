-- One row for each trip of the sample, with its fixes, in no fixed order.
SELECT rowid AS trip, traj FROM training_trips WHERE rowid IN (SELECT trip FROM plus_sample);
