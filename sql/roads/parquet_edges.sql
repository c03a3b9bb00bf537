-- One row for each edge in some Parquet files.
SET VARIABLE edge_files = $files;
CREATE TEMP VIEW source AS FROM read_parquet(getvariable('edge_files'), union_by_name := true);
