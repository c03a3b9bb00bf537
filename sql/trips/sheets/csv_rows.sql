-- One row for each line of some CSV files, as text. The last field is one more than the header names.
SELECT *, file_index AS stpme_file
FROM read_csv(
    getvariable('files'),
    columns := getvariable('fields'),
    delim := getvariable('delimiter'),
    skip := getvariable('skipped'),
    encoding := getvariable('encoding'),
    strict_mode := getvariable('strict'),
    parallel := getvariable('strict'),
    auto_detect := false,
    header := false,
    quote := '"',
    escape := '"',
    null_padding := true,
    hive_partitioning := false
);
