-- One row for each finished training trip with one of the $fingerprints.
CREATE OR REPLACE TEMP TABLE polled_trips AS
SELECT fingerprint, traj FROM training_trips WHERE finished AND fingerprint IN (SELECT unnest($fingerprints));
