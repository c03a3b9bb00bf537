-- Removes the rejected rows that were too broken to have an object_id, where they or their file mention the object.
DELETE FROM stpme_rejected_fixes
WHERE object_id IS NULL AND (stpme_mentions(given, $object_id) OR stpme_is_named_after(file, $object_id));
