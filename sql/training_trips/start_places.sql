-- One row for each place, to about a kilometre, where trips of the source start.
CREATE OR REPLACE TEMP TABLE start_places AS
SELECT round(origin.lon, 2) AS lon, round(origin.lat, 2) AS lat, count(origin) AS trips
FROM (SELECT stpme_clean_trip(NULL, traj).traj[1] AS origin FROM source)
GROUP BY ALL;
