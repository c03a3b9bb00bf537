-- One row: the format of stpme_db's tables in this database. Format 1 did not have this table.
CREATE TABLE stpme_format (
    format_version INTEGER  -- a model in stpme_models may be older, until it is trained again or updated
);
COMMENT ON TABLE stpme_format IS 'The version of the format of the tables that stpme_db has stored here.';

DELETE FROM stpme_format WHERE format_version <> $format;
INSERT INTO stpme_format SELECT $format WHERE NOT EXISTS (FROM stpme_format);
