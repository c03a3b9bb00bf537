-- Removes the rejected rows that were too broken to have an object_id, and mention the object.
DELETE FROM stpme_rejected_fixes
WHERE object_id IS NULL AND regexp_matches(given, '(^|[^\pL\pN])' || regexp_escape($object_id) || '($|[^\pL\pN])');
