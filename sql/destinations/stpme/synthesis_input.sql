-- One row for each sequence that synthesis works on, in an order that depends on the data alone. Of sequences with
-- more than $most_steps in all, it takes a share by fingerprint.
SELECT trip, cells, timeslots, entered_s
FROM trajectory_space
WHERE fingerprint <= (SELECT $most_steps / sum(len(cells)) * 2 ** 63 FROM trajectory_space)
ORDER BY entropy, fingerprint, trip_id, object_id;
