-- One row for each fix of a share of the trips, about $most_fixes in all. Together they trace the streets.
SELECT fix.lon, fix.lat
FROM (
    SELECT unnest(traj) AS fix
    FROM training_trips
    WHERE fingerprint <= (SELECT $most_fixes / sum(len(traj)) * 2 ** 63 FROM training_trips)
);
