-- Adding trips to a stored model. A trip that was unfinished may come again with more fixes, and then replaces its
-- earlier version.

-- step: known_trips
-- One row for each training trip that the model has a sequence of. `is_longer` if that was unfinished, and the trip now
-- goes further.
-- reads: training_trips, stpme_sequences
-- parameters: $model
-- makes: known_trips
CREATE TEMP TABLE known_trips AS
SELECT
    new.rowid AS new_row, old.fingerprint, old.object_id,
    NOT old.finished AND ((new.duration_s, new.finished) > (old.duration_s, old.finished)) AS is_longer
FROM (
    SELECT
        rowid, fingerprint, object_id, finished, traj[1].ts AS started_ts,
        ((epoch_us(traj[-1].ts) - epoch_us(traj[1].ts)) / 1e6)::FLOAT AS duration_s
    FROM training_trips
) AS new
JOIN stpme_sequences AS old
    ON old.model = $model AND old.started_ts = new.started_ts AND old.object_id IS NOT DISTINCT FROM new.object_id
WHERE old.fingerprint = new.fingerprint OR (old.object_id IS NOT NULL AND NOT (old.finished AND new.finished));

-- step: superseded
-- One row for each stored sequence that a longer trip replaces, with the sign that subtracts its counts.
-- reads: known_trips, stpme_sequences, stpme_synthesized
-- parameters: $model
-- makes: superseded
CREATE TEMP TABLE superseded AS
SELECT (hash(fingerprint, trip_id, object_id) >> 1)::BIGINT AS trip, -1 AS sign, old.* EXCLUDE (model)
FROM (FROM stpme_sequences UNION ALL FROM stpme_synthesized) AS old
WHERE model = $model AND NOT finished
    AND (fingerprint, object_id) IN (SELECT (fingerprint, object_id) FROM known_trips WHERE is_longer);

-- step: remove_known
-- Removes the training trips that are not new, and the stored sequences that are superseded.
-- reads: known_trips, superseded
-- changes: training_trips, stpme_sequences, stpme_synthesized
-- parameters: $model
DELETE FROM training_trips WHERE rowid IN (SELECT new_row FROM known_trips WHERE NOT is_longer);

DELETE FROM stpme_sequences
WHERE model = $model AND NOT finished AND (fingerprint, object_id) IN (SELECT (fingerprint, object_id) FROM superseded);

DELETE FROM stpme_synthesized
WHERE model = $model AND NOT finished AND (fingerprint, object_id) IN (SELECT (fingerprint, object_id) FROM superseded);

-- step: new_trips
-- One row: how many training trips are left, and a hash of them.
-- reads: training_trips
SELECT
    count(*) AS new_trips,
    (sum(stpme_digest(fingerprint, trip_id, object_id, finished)) % 9223372036854775807)::BIGINT AS hash
FROM training_trips;

-- step: subtract_superseded
-- Adds the superseded sequences to the trajectory space, with the sign that subtracts them.
-- reads: superseded
-- changes: trajectory_space
INSERT INTO trajectory_space BY NAME FROM superseded;

-- step: drift
-- One row: how far the new trips' ends are from those that the cells were drawn for. moved_share is the total variation
-- distance between the two, less what chance alone gives for samples of these sizes.
-- reads: trajectory_space, stpme_cells, stpme_sequences
-- parameters: $model
WITH ends AS (
    SELECT coalesce(drawn, 0) AS drawn, coalesce(added, 0) AS added
    FROM (SELECT cell_id, fixes AS drawn FROM stpme_cells WHERE model = $model AND grid = 'destination')
    FULL JOIN (
        SELECT destination_cell AS cell_id, count(*) AS added FROM trajectory_space WHERE finished AND sign = 1 GROUP BY ALL
    ) USING (cell_id)
),
shares AS (
    SELECT
        drawn / sum(drawn) OVER () AS before, added / nullif(sum(added) OVER (), 0) AS after,
        1 / sum(drawn) OVER () + 1 / nullif(sum(added) OVER (), 0) AS chance
    FROM ends
)
SELECT
    round(greatest(sum(abs(after - before) - sqrt(2 / pi() * before * chance)) / 2, 0), 3) AS moved_share,
    round(coalesce(sum(after) FILTER (before = 0), 0), 3) AS outside_share,
    (SELECT count(*) FROM stpme_sequences WHERE model = $model) AS trips
FROM shares;
