-- One row for each trip of the model that ended in a cell, in an order that depends on the data alone. Trips with the
-- same fixes are one.
SELECT DISTINCT fingerprint, epoch_us(started_ts) AS started_ts, coalesce(timeslots[1], -1) AS timeslot
FROM stpme_sequences
WHERE model = $model AND destination_cell IS NOT NULL
ORDER BY ALL;
