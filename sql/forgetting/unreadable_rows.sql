-- Removes the rejected rows that were too broken to have an object_id, where they or their file mention the object.
DELETE FROM stpme_rejected_fixes
WHERE object_id IS NULL AND (regexp_matches(given, $mention) OR regexp_matches(file, $mention));
