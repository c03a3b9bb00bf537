-- One row for each sequence that is counted. `trip` tells the trips apart, and means nothing else.
CREATE OR REPLACE TEMP TABLE trajectory_space AS
SELECT rowid AS trip, * EXCLUDE (model) FROM stpme_sequences WHERE model = $model;
