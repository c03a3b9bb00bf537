-- One row: the stop_s that load_trips cut a table by; NULL for the default. Of a view, any loaded table may be the source.
SELECT try_cast(regexp_extract(thresholds, 'stop_s := ([^,]+)', 1) AS DOUBLE) AS stop_s
FROM stpme_trips_tables
ORDER BY lower(table_name) = lower($table_name) DESC, stop_s DESC NULLS LAST
LIMIT 1;
