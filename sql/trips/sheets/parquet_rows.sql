-- One row for each row of some Parquet files.
SELECT *, file_index AS stpme_file FROM read_parquet(getvariable('files'));
