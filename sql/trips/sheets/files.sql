-- One row for each file that a glob matches.
SELECT file FROM glob($pattern) ORDER BY file;
