-- Reads JSON. A view cannot have parameters, so they reach it as variables, and it is valid until its step runs again.

-- step: json_rows
-- One row for each record of some JSON files. It is NULL for a line that is not JSON.
-- parameters: $files, $by_line, $largest
-- makes: json_rows
SET VARIABLE files = $files;
SET VARIABLE by_line = $by_line;
SET VARIABLE largest = $largest;
CREATE TEMP VIEW json_rows AS
SELECT json, file_index AS stpme_file
FROM read_json_objects(
    getvariable('files'),
    format := if(getvariable('by_line'), 'newline_delimited', 'auto'),
    ignore_errors := getvariable('by_line'),
    maximum_object_size := getvariable('largest'),
    hive_partitioning := false
);
