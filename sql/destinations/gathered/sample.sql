-- One row for each trip in a share of the training trips. Fingerprints are evenly spread below 2^63, so the choice
-- is as good as random and yet depends on the data alone.
CREATE OR REPLACE TEMP TABLE sample AS
FROM training_trips WHERE fingerprint <= $share * 2 ** 63;
