-- Adds to the past trips those that are still wanted and are in the model's own table; and counts the past trips.
INSERT INTO past_trips
SELECT fingerprint, traj
FROM (SELECT unnest(stpme_clean_trip($clock, traj)) FROM $own_table)
SEMI JOIN wanted_trips USING (fingerprint)
ANTI JOIN past_trips USING (fingerprint);

SELECT count(DISTINCT fingerprint) AS found FROM past_trips;
