-- One row for each line of some CSV files, as text. The last field is one more than the header names.
SELECT *, file_index AS stpme_file
FROM read_csv(
    getvariable('files'),
    columns := getvariable('fields'),
    delim := getvariable('delimiter'),
    skip := getvariable('skipped'),
    strict_mode := getvariable('strict'),
    parallel := getvariable('strict'),
    auto_detect := false,
    header := false,
    quote := '"',
    escape := '"',
    max_line_size := 16_000_000,  -- a row may be a whole trip
    buffer_size := 32_000_000,
    null_padding := true,
    hive_partitioning := false
);
