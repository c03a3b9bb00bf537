-- Removes the records of loaded files that are named after the object.
DELETE FROM stpme_loaded_files WHERE regexp_matches(file, $mention);
