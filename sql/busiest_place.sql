-- The one place, to about a kilometre, where most of the source's trips start; NULL if none has a usable fix.
SELECT round(origin.lon, 2) AS lon, round(origin.lat, 2) AS lat
FROM (SELECT stpme_clean_trip(NULL, traj).traj[1] AS origin FROM source)
GROUP BY ALL
ORDER BY count(origin) DESC, lon, lat
LIMIT 1;
