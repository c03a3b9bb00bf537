-- Reads Parquet. A view cannot have parameters, so they reach it as variables, and it is valid until its step runs
-- again.

-- step: parquet_rows
-- One row for each row of some Parquet files.
-- parameters: $files
-- makes: parquet_rows
SET VARIABLE files = $files;
CREATE TEMP VIEW parquet_rows AS
SELECT *, if(len(getvariable('files')) = 1, 0, try_cast(file_index AS INTEGER)) AS stpme_file
FROM read_parquet(getvariable('files'));
