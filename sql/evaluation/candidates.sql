-- One row for each trip that the stored model may be scored on.
CREATE TEMP TABLE candidates AS
SELECT fingerprint
FROM finished_trips
WHERE $with_seen OR fingerprint IN (SELECT fingerprint FROM unseen_trips WHERE is_later OR $with_earlier);
