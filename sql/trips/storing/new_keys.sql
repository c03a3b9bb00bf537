-- One row for each trip id of the source.
SELECT DISTINCT trip_key FROM fixes WHERE trip_key <> '';
