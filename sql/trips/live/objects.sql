-- One row for each object of the source.
CREATE TEMP TABLE objects AS SELECT DISTINCT object_id FROM fixes WHERE object_id IS NOT NULL;
