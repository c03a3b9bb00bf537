-- One row for each edge in some Parquet files.
CREATE TEMP TABLE source AS FROM read_parquet($files, union_by_name := true);
