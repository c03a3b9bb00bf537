-- One row for each stored sequence of an unfinished trip that the source now has more of. Its counts are taken back.
-- The source's trips that the model has seen as they are, or seen more of, are left out.
CREATE OR REPLACE TEMP TABLE matches AS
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

DELETE FROM training_trips WHERE rowid IN (SELECT new_row FROM matches WHERE NOT is_longer);

CREATE OR REPLACE TEMP TABLE superseded AS
SELECT (hash(fingerprint, trip_id, object_id) >> 1)::BIGINT AS trip, -1 AS sign, old.* EXCLUDE (model)
FROM (FROM stpme_sequences UNION ALL FROM stpme_synthesized) AS old
WHERE model = $model AND NOT finished
    AND (fingerprint, object_id) IN (SELECT (fingerprint, object_id) FROM matches WHERE is_longer);

DELETE FROM stpme_sequences
WHERE model = $model AND NOT finished AND (fingerprint, object_id) IN (SELECT (fingerprint, object_id) FROM superseded);

DELETE FROM stpme_synthesized
WHERE model = $model AND NOT finished AND (fingerprint, object_id) IN (SELECT (fingerprint, object_id) FROM superseded);

SELECT
    count(*) AS new_trips,
    (sum(stpme_digest(fingerprint, trip_id, object_id, finished)) % 9223372036854775807)::BIGINT AS hash
FROM training_trips;
