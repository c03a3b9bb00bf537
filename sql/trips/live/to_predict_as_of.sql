-- One row for each object, with the trip that it is on or else the cause.
CREATE TEMP TABLE to_predict AS
SELECT trip_id, object_id, traj, CASE WHEN traj IS NULL THEN 'the object is on no trip at that time' END AS cause
FROM objects
LEFT JOIN under_way USING (object_id)
ORDER BY object_id;
