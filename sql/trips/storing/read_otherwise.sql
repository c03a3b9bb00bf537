-- A row for one of the files that an earlier load read in another way, if there is any, with the two ways.
SELECT
    file,
    CASE
        WHEN old.options <> new.options THEN [old.options, new.options]
        WHEN old.date_order <> new.date_order THEN ['the ' || old.date_order, 'the ' || new.date_order]
        WHEN old.object_id <> new.object_id
            THEN ['the object ' || old.object_id, new.object_id || ' (object_pattern can fix the name)']
    END AS ways
FROM new_files AS new
JOIN stpme_loaded_files AS old USING (file, first_place)
WHERE trips_table = $table AND ways IS NOT NULL
ORDER BY file
LIMIT 1;
