-- One row: the format of the stored tables.
SELECT max(format_version) AS format_version FROM stpme_format;
