-- One row for each sequence that synthesis works on, in an order that depends on the data alone.
SELECT trip, cells, timeslots, entered_s
FROM trajectory_space
ORDER BY entropy, fingerprint, trip_id, object_id;
