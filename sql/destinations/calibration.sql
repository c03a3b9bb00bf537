-- Holding trips out of the counts, so that a counting method's probabilities can be calibrated on them.

-- step: trips_that_ended
-- One row for each trip of the model that ended in a cell, in an order that depends on the data alone. Trips with the
-- same fixes are one.
-- reads: stpme_sequences
-- parameters: $model
SELECT DISTINCT fingerprint, epoch_us(started_ts) AS started_ts, coalesce(timeslots[1], -1) AS timeslot
FROM stpme_sequences
WHERE model = $model AND destination_cell IS NOT NULL
ORDER BY ALL;

-- step: held_out_space
-- One row for each sequence of the trips in `held_out`, and for each that was synthesized from them.
-- reads: held_out, trajectory_space
-- makes: held_out_space
CREATE TEMP TABLE held_out_space AS FROM trajectory_space SEMI JOIN held_out USING (fingerprint);

-- step: held_out_sequences
-- One row for each stored sequence of those trips.
-- reads: held_out, stpme_sequences
-- parameters: $model
-- makes: held_out_sequences
CREATE TEMP TABLE held_out_sequences AS
FROM stpme_sequences SEMI JOIN held_out USING (fingerprint) WHERE model = $model;

-- step: hold_out
-- Removes both from where they came, until the calibration is fitted.
-- reads: held_out
-- changes: trajectory_space, stpme_sequences
-- parameters: $model
DELETE FROM trajectory_space WHERE fingerprint IN (FROM held_out);
DELETE FROM stpme_sequences WHERE model = $model AND fingerprint IN (FROM held_out);

-- step: polled_trips
-- One row for each finished training trip with one of the $fingerprints: the held-out trips that the model is asked
-- about.
-- reads: training_trips
-- parameters: $fingerprints
-- makes: polled_trips
CREATE TEMP TABLE polled_trips AS
SELECT fingerprint, traj FROM training_trips WHERE finished AND fingerprint IN (SELECT unnest($fingerprints));

-- step: polled_trajectories
-- One row for each held-out trip that is polled, in an order that depends on the data alone.
-- reads: polled_trips
SELECT traj FROM polled_trips ORDER BY fingerprint;

-- step: visits_of_cells
-- One row for each cell of a grid, by number: the steps into it or, in the grid 'destination', the trips that ended
-- there.
-- reads: numbered_cells, stpme_visits
-- parameters: $model, $grid
SELECT coalesce(sum(visits), 0)::DOUBLE AS visits
FROM numbered_cells LEFT JOIN (FROM stpme_visits WHERE model = $model) USING (grid, cell_id)
WHERE grid = $grid
GROUP BY number
ORDER BY number;

-- step: put_back
-- Stores the held-out sequences again.
-- reads: held_out_sequences
-- changes: stpme_sequences
INSERT INTO stpme_sequences FROM held_out_sequences;
