-- One row for each finished trip of the source that the stored model has not seen; and then their number, and how many
-- began after all that it has. A trip counts as seen if the model had only its start, or had it cut another way.
CREATE TEMP TABLE learnt_trips AS
SELECT fingerprint, object_id, started_ts, finished FROM stpme_sequences WHERE model = $model;

CREATE TEMP TABLE unseen_trips AS
SELECT fingerprint, started_ts > (SELECT max(started_ts) FROM learnt_trips) AS is_later
FROM finished_trips
ANTI JOIN learnt_trips AS same_fixes USING (fingerprint)
ANTI JOIN learnt_trips AS same_start USING (object_id, started_ts);

SELECT count(*) AS unseen, count(*) FILTER (is_later) AS later FROM unseen_trips;
