-- One row for each way (w) and relation (r) in files of osmium's text format, OPL. That format writes a space,
-- a comma or an equals sign within a tag by its code, as in %20%.
CREATE TEMP MACRO tag(tags, key) AS nullif(regexp_extract(tags, ',' || key || '=([^,]*)', 1), '');
CREATE TEMP MACRO unescaped(text) AS array_to_string(
    list_transform(string_split(text, '%'), lambda part, i: if(i % 2 = 0, chr(('0x' || part)::INTEGER), part)), ''
);

SET VARIABLE opl_files = $files;
CREATE TEMP VIEW osm_objects AS
SELECT object[1] AS kind, object[2:]::BIGINT AS id, ',' || tags[2:] AS tags, members[2:] AS members
FROM read_csv(
    getvariable('opl_files'), buffer_size := 4000000, max_line_size := 2000000,
    delim := ' ', quote := '', escape := '', header := false, auto_detect := false,
    columns := {object: 'VARCHAR', tags: 'VARCHAR', members: 'VARCHAR'}
);
