-- Keeps the m sequences of lowest entropy in the trajectory space, or all if m is NULL (Alg. 3, lines 2 to 5).
DELETE FROM trajectory_space
WHERE $m IS NOT NULL AND trip IN (
    SELECT trip
    FROM trajectory_space
    QUALIFY row_number() OVER (ORDER BY entropy, fingerprint, trip_id, object_id) > $m
);
