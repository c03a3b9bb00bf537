-- One row for each trip of a sample with about $most_fixes at most, shuffled in a way that the trips alone decide.
SELECT traj
FROM training_trips
SEMI JOIN (
    SELECT fingerprint
    FROM (SELECT fingerprint, len(traj) AS fixes FROM training_trips)
    QUALIFY sum(fixes) OVER (ORDER BY fingerprint) - fixes < $most_fixes OR fingerprint = min(fingerprint) OVER ()
) USING (fingerprint)
ORDER BY fingerprint;
