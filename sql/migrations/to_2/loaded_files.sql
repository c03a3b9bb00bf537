-- Marks the files that were read in format 1, where a trip with no id of its own got another id than it would now.
-- The added column also makes the loader of format 1 fail on this database, which would store such trips twice.
ALTER TABLE stpme_loaded_files ADD COLUMN format_version INTEGER DEFAULT 1;
ALTER TABLE stpme_loaded_files ALTER COLUMN format_version DROP DEFAULT;
