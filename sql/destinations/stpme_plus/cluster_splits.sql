-- One row for each cell that is split, by SIGP or because it holds separate clusters of ends.
CREATE OR REPLACE TEMP TABLE split_cells AS
SELECT cell_id, level FROM cell_counts WHERE cell_id IN (SELECT unnest($cell_ids::BIGINT[]));
