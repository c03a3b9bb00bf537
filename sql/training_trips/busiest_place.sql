-- The one place where most trips start; NULL if none has a usable fix.
SELECT lon, lat FROM start_places GROUP BY ALL ORDER BY sum(trips) DESC, lon, lat LIMIT 1;
