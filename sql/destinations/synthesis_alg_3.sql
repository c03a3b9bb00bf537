-- Trajectory synthesis (Alg. 3), for the method stpme. Between synthesis_input and synthesized, udfs/synthesis.py joins
-- parts of the sequences.

-- step: keep_regular_trips
-- Keeps the m sequences of lowest entropy in the trajectory space, or all if m is NULL (Alg. 3, lines 2 to 5).
-- changes: trajectory_space
-- parameters: $m
DELETE FROM trajectory_space
WHERE $m IS NOT NULL AND trip IN (
    SELECT trip
    FROM trajectory_space
    QUALIFY row_number() OVER (ORDER BY entropy, fingerprint, trip_id, object_id) > $m
);

-- step: synthesis_input
-- One row for each sequence that synthesis works on, in an order that depends on the data alone. Of sequences with more
-- than $most_steps in all, it takes a share by fingerprint.
-- reads: trajectory_space
-- parameters: $most_steps
SELECT trip, cells, timeslots, entered_s
FROM trajectory_space
WHERE fingerprint <= (SELECT $most_steps / sum(len(cells)) * 2 ** 63 FROM trajectory_space)
ORDER BY entropy, fingerprint, trip_id, object_id;

-- step: synthesized
-- One row for each sequence that synthesis changed, with the other columns of the trip that it was made from.
-- reads: synthesis, trajectory_space
-- makes: synthesized
CREATE TEMP TABLE synthesized AS
SELECT original.* REPLACE (
    made.cells AS cells, made.timeslots AS timeslots, made.entered_s AS entered_s,
    stpme_lz_entropy(made.cells) AS entropy
)
FROM trajectory_space AS original JOIN synthesis USING (trip);

-- step: add_synthesized
-- Adds those to the trajectory space (Alg. 3, line 16), and stores them.
-- reads: synthesized
-- changes: trajectory_space, stpme_synthesized
-- parameters: $model
INSERT INTO trajectory_space FROM synthesized;

INSERT INTO stpme_synthesized BY NAME
SELECT $model AS model, * EXCLUDE (trip, sign) FROM synthesized;
