-- One row for each layout whose files in the table have all had the same order of day and month.
SELECT layout, any_value(date_order)
FROM stpme_loaded_files
WHERE trips_table = $table
GROUP BY layout
HAVING count(DISTINCT date_order) = 1;
