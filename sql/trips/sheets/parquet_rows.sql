-- One row for each row of some Parquet files.
SELECT *, if(len(getvariable('files')) = 1, 0, try_cast(file_index AS INTEGER)) AS stpme_file
FROM read_parquet(getvariable('files'));
