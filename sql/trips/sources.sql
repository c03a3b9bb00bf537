-- The stage "find files".

-- step: matching_files
-- One row for each file that a glob matches.
-- parameters: $pattern
SELECT file FROM glob($pattern) ORDER BY file;
