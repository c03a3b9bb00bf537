-- Removes the object's rows from one table.
DELETE FROM $place WHERE object_id::VARCHAR = $object_id;
