-- Give the fixes of each file that has a name in `$objects` that object.
UPDATE fixes SET object_id = coalesce(($objects::VARCHAR[])[file + 1], object_id);
