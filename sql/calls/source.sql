-- One row for each row that the caller of a procedure sees in its source, in no fixed order.
CREATE TEMP TABLE IF NOT EXISTS source AS FROM staged_rows LIMIT 0;
INSERT INTO source FROM staged_rows;
