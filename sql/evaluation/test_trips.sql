-- One row for each trip to score; and then their number, and that of the candidates. Of too many candidates, those with
-- the lowest fingerprints are a sample that depends on the data alone.
CREATE TEMP TABLE test_trips AS
SELECT row_number() OVER () AS trip, trips.fingerprint, trips.object_id, group_value, traj
FROM training_trips AS trips
LEFT JOIN trip_groups
    ON trip_groups.fingerprint = trips.fingerprint
    AND trip_groups.trip_id IS NOT DISTINCT FROM trips.trip_id
    AND trip_groups.object_id IS NOT DISTINCT FROM trips.object_id
WHERE finished AND trips.fingerprint IN (SELECT fingerprint FROM candidates ORDER BY fingerprint LIMIT $max_trips);

SELECT (SELECT count(*) FROM test_trips) AS trips, (SELECT count(*) FROM candidates) AS candidates;
