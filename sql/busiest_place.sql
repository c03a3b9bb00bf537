-- The one place, to about a kilometre, where most of the source's trips start.
SELECT round(origin.lon, 2) AS lon, round(origin.lat, 2) AS lat
FROM (SELECT stpme_clean_trip(NULL, traj).traj[1] AS origin FROM source)
WHERE origin IS NOT NULL
GROUP BY ALL
ORDER BY count(*) DESC, lon, lat
LIMIT 1;
