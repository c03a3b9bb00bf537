-- One row for each sampled trip that ended in a cell, in an order that is as good as random.
SELECT traj FROM thinned_sample SEMI JOIN trip_ends USING (fingerprint) ORDER BY fingerprint;
