-- A loader's source as JSON. A plain name under which the caller sees no table, view or data frame becomes a path.
CREATE OR REPLACE TEMP MACRO stpme_table_or_path(source) AS
CASE
    WHEN NOT regexp_full_match(source::VARCHAR, '[\pL\pN_ -]+') THEN to_json(source)
    WHEN (json_serialize_plan('FROM "' || source::VARCHAR || '"') ->> 'error_type') = 'catalog'
        THEN to_json('./' || source::VARCHAR)
    ELSE to_json(source)
END;
