-- The demo's tables: past trips to learn from, later ones cut half way, how those ended, and the named places.
CREATE TABLE trips AS FROM generated_trips WHERE trip_id <= 0.9 * (SELECT count(*) FROM generated_trips);
CREATE TABLE later_trips AS FROM generated_trips ANTI JOIN trips USING (trip_id) ORDER BY trip_id;
CREATE TABLE live AS SELECT trip_id, object_id, trip_prefix(traj, 0.5) AS traj FROM later_trips;
CREATE TABLE spots AS FROM generated_spots;

CREATE TEMP MACRO km_between(a, b) AS trajectory_length_m([
    {ts: TIMESTAMP '2000-01-01', lon: a.lon, lat: a.lat}, {ts: TIMESTAMP '2000-01-02', lon: b.lon, lat: b.lat}
]) / 1000;
