-- One row for each object just read whose times give no zone.
SELECT DISTINCT object_id FROM fixes WHERE is_wall AND problem IS NULL;
