-- Macros that take apart a value that holds many fixes: a trajectory, a list or a geometry.

CREATE OR REPLACE TEMP MACRO stpme_traj_of_text(text) AS
coalesce(
    try_cast(text AS STRUCT(ts VARCHAR, lon VARCHAR, lat VARCHAR)[]),
    CASE WHEN NOT stpme_is_missing(text) THEN [{ts: text[:100], lon: NULL::VARCHAR, lat: NULL::VARCHAR}] END
);

-- So that unnesting leaves a row for every list.
CREATE OR REPLACE TEMP MACRO stpme_never_empty(items) AS list_resize(coalesce(items, []), greatest(len(items), 1));

-- The items of a list, or of a list written as text, however deeply it is nested.
CREATE OR REPLACE TEMP MACRO stpme_items(value) AS
[nullif(trim(item, ' "'''), '') FOR item IN string_split(translate(value::VARCHAR, '[]' || chr(10) || chr(13), ''), ',')];

-- PostGIS writes a geometry to text as WKB in hexadecimal.
CREATE OR REPLACE TEMP MACRO stpme_unhexed(text) AS
CASE WHEN text LIKE '010%' THEN coalesce(try(ST_GeomFromWKB(unhex(text))::VARCHAR), text) ELSE text END;

-- The vertices of a point or a line in WKT, GeoJSON or bare JSON, each as a list of its coordinates.
CREATE OR REPLACE TEMP MACRO stpme_vertices(text) AS
CASE
    WHEN regexp_matches(text[:100], '(?i)polygon') THEN [[text[:100]]]
    WHEN contains(text, '[') THEN [
        string_split(replace(vertex[2:-2], '"', ''), ',')
        FOR vertex IN regexp_extract_all(
            CASE WHEN contains(text, '"bbox"') THEN text ->> 'coordinates' ELSE text END, '\[[^\[\]]+\]'
        )
    ]
    WHEN regexp_matches(text[:100], '(?i)point|linestring')
        THEN [string_split(vertex, ' ') FOR vertex IN regexp_extract_all(text, '[-+.\deE]+( [-+.\deE]+)+')]
    WHEN NOT stpme_is_missing(text) THEN [[text[:100]]]
END;

-- A record as strict JSON. Of a GeoJSON collection, which may be huge, only the name of its list.
CREATE OR REPLACE TEMP MACRO stpme_json_sample(record) AS
CASE WHEN json_type(record, '$.features') = 'ARRAY' THEN '{"features": []}' ELSE json(record)::VARCHAR END;
