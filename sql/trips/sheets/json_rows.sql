-- One row for each record of some JSON files. It is NULL for a line that is not JSON.
SELECT json, file_index AS stpme_file
FROM read_json_objects(
    getvariable('files'),
    format := if(getvariable('by_line'), 'newline_delimited', 'auto'),
    ignore_errors := getvariable('by_line'),
    maximum_object_size := getvariable('largest'),
    hive_partitioning := false
);
