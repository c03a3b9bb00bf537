-- One row for each held-out trip that is polled, in an order that depends on the data alone.
SELECT traj FROM polled_trips ORDER BY fingerprint;
