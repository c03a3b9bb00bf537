-- One row for each of the places, of about 10 km, with the most usable fixes, from one fix in `$every`.
SELECT min(lon), arg_min(lat, (lon, lat))
FROM fixes
WHERE problem IS NULL AND hash(ts, lon) % $every::UBIGINT = 0
GROUP BY round(lon, 1), round(lat, 1)
ORDER BY count(*) DESC, 1, 2
LIMIT 20;
