-- What the method stpme_plus reads into arrays, to predict or to go on training.

-- step: ends
-- One row for each destination cell, by number: where trips typically end in it, and its bounds. A few ends understate
-- the spread. `unit_m` is the scale on which the approach network places an end within the cell.
-- reads: numbered_cells, stpme_cells
-- parameters: $model
SELECT
    cell_id, fixes AS trips, cells.lon, cells.lat, sqrt(cells.spread_m ** 2 + (0.4 * side_m / fixes) ** 2) AS spread_m,
    greatest(cells.spread_m, side_m / 16) AS unit_m, min_lon, min_lat, max_lon, max_lat
FROM (SELECT *, (max_lat - min_lat) * 111195 AS side_m FROM stpme_cells) AS cells
JOIN numbered_cells USING (grid, cell_id)
WHERE model = $model AND grid = 'destination'
ORDER BY number;

-- step: entropy_features
-- One row: the entropy of each state cell by number (Eq. 5), and of each of the $slots timeslots (Eq. 6).
-- reads: numbered_cells, stpme_location_entropy, stpme_time_entropy
-- parameters: $model, $slots
SELECT
    (
        SELECT list(coalesce(entropy, 0) ORDER BY number)
        FROM numbered_cells LEFT JOIN (FROM stpme_location_entropy WHERE model = $model) USING (grid, cell_id)
        WHERE grid = 'state'
    ) AS of_cells,
    (
        SELECT list(coalesce(entropy, 0) ORDER BY timeslot)
        FROM range($slots) AS slots (timeslot) LEFT JOIN (FROM stpme_time_entropy WHERE model = $model) USING (timeslot)
    ) AS of_timeslots;

-- step: past_trips
-- One row for each trip of stpme_past_trips or of the step trip_ends: by object, and the latest first.
-- reads: numbered_cells, trip_ends
-- parameters: $model
SELECT * EXCLUDE (started_ts, cell_id), epoch_us(started_ts) AS started_ts
FROM trip_ends
JOIN (SELECT cell_id, number AS cell FROM numbered_cells WHERE grid = 'destination') ON cell_id = destination_cell
WHERE model = $model
ORDER BY object_id, recency;

-- step: remembered_trips
-- One row for each remembered trip, in the order they began, with its cell by number.
-- reads: numbered_cells, stpme_remembered_trips
-- parameters: $model
SELECT object_id, number::BIGINT AS cell, traj
FROM stpme_remembered_trips
JOIN numbered_cells ON grid = 'destination' AND cell_id = destination_cell
WHERE model = $model
ORDER BY traj[1].ts, fingerprint, object_id;

-- step: matrix_rows
-- One row for each stored row of one weight matrix.
-- reads: stpme_weights
-- parameters: $model, $network, $matrix
SELECT number, weights FROM stpme_weights WHERE model = $model AND network = $network AND matrix = $matrix;
