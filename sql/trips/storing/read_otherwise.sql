-- A row for one of the files that an earlier load read in another way, if there is any.
SELECT file, old.options, new.options, old.object_id, new.object_id
FROM new_files AS new
JOIN stpme_loaded_files AS old USING (file, first_place)
WHERE trips_table = $table AND (old.options <> new.options OR old.object_id <> new.object_id)
ORDER BY file
LIMIT 1;
