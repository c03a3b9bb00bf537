-- Adds to the trajectory space one row for each sequence that synthesis changed (Alg. 3, line 16).
CREATE OR REPLACE TEMP TABLE synthesized AS
SELECT original.* REPLACE (
    made.cells AS cells, made.timeslots AS timeslots, made.entered_s AS entered_s,
    stpme_lz_entropy(made.cells) AS entropy
)
FROM trajectory_space AS original JOIN synthesis USING (trip);

INSERT INTO trajectory_space FROM synthesized;
