-- One row for each timeslot: the mean L-Z entropy of the trips that began in it, and its time entropy.
SELECT timeslot, trip_entropy, entropy AS time_entropy
FROM (
    SELECT timeslots[1] AS timeslot, avg(entropy) AS trip_entropy FROM stpme_sequences WHERE model = $model GROUP BY ALL
)
JOIN (FROM stpme_time_entropy WHERE model = $model) USING (timeslot)
ORDER BY timeslot;
