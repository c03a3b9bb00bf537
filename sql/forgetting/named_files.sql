-- Removes the records of loaded files that are named after the object.
DELETE FROM stpme_loaded_files WHERE stpme_is_named_after(file, $object_id);
