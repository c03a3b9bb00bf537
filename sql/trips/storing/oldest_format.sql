-- One row: the earliest format in which a file was read into the table.
SELECT min(format_version) AS format_version FROM stpme_loaded_files WHERE trips_table = $table;
