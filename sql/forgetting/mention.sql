-- One row: a pattern for text that has the object's id as a word of its own.
SELECT '(^|[^\pL\pN])' || regexp_escape($object_id) || '($|[^\pL\pN])' AS mention;
