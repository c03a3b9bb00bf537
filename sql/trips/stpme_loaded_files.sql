-- One row for each file, table or data frame that load_trips has read, so that it is never read again in another way.
CREATE TABLE stpme_loaded_files (
    trips_table VARCHAR,  -- as in stpme_trips_tables
    file VARCHAR,
    first_place UBIGINT,  -- a hash of its earliest position, which tells it from a later file of the same name
    object_id VARCHAR,  -- the object that it stands for, unless it has a column for that
    options VARCHAR,  -- those that it was read with, where they are not the defaults
    layout VARCHAR,  -- its columns and their roles
    date_order VARCHAR,  -- how dates such as 01/02/2024 were read, if it has any
    format_version INTEGER  -- of the database, when the file was first read
);
COMMENT ON TABLE stpme_loaded_files IS 'One row for each file that load_trips has read, with the options it was read by.';

INSERT INTO stpme_loaded_files
SELECT *, $format
FROM (
    SELECT $table, * FROM new_files
    EXCEPT
    SELECT * EXCLUDE (format_version)
    FROM stpme_loaded_files
    WHERE trips_table = $table AND file IN (SELECT file FROM new_files)
);
