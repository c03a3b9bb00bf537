-- One row for each node (n), way (w) and relation (r) in files of osmium's text format, OPL. That format writes a
-- space, a comma or an equals sign within a tag by its code, as in %20%.
CREATE TEMP MACRO tag(tags, key) AS nullif(regexp_extract(tags, ',' || key || '=([^,]*)', 1), '');
CREATE TEMP MACRO unescaped(text) AS array_to_string(
    list_transform(string_split(text, '%'), lambda part, i: if(i % 2 = 0, chr(('0x' || part)::INTEGER), part)), ''
);

-- Of key:motorcar, key:motor_vehicle and key:vehicle, the most specific.
CREATE TEMP MACRO car_tag(tags, prefix := '', suffix := '') AS coalesce(
    tag(tags, prefix || 'motorcar' || suffix),
    tag(tags, prefix || 'motor_vehicle' || suffix),
    tag(tags, prefix || 'vehicle' || suffix)
);
CREATE TEMP MACRO admits(access) AS NOT list_has_all(
    ['no', 'private', 'agricultural', 'forestry', 'emergency', 'military', 'bus', 'official'], string_split(access, ';')
);
-- Whether the tags let in a car or a taxi; NULL where they do not say. The second heeds the general `access` too.
CREATE TEMP MACRO names_cars(tags) AS
if(admits(coalesce(tag(tags, 'taxi'), tag(tags, 'psv'))), true, admits(car_tag(tags)));
CREATE TEMP MACRO admits_cars(tags) AS coalesce(names_cars(tags), admits(tag(tags, 'access')));

SET VARIABLE opl_files = $files;
CREATE TEMP VIEW osm_objects AS
SELECT object[1] AS kind, object[2:]::BIGINT AS id, ',' || tags[2:] AS tags, members[2:] AS members
FROM read_csv(
    getvariable('opl_files'), buffer_size := 4000000, max_line_size := 2000000,
    delim := ' ', quote := '', escape := '', header := false, auto_detect := false, null_padding := true,
    columns := {object: 'VARCHAR', tags: 'VARCHAR', members: 'VARCHAR', node_lat: 'VARCHAR'}
);
