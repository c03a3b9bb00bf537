-- Macros that read values as people spell them. Each gives NULL for what it cannot read, and tries the usual
-- spelling first, since a regular expression costs as much as all the rest of a load. DuckDB works out an expression
-- that stands twice for every row, even within coalesce, so no slow one does.

CREATE OR REPLACE TEMP MACRO stpme_has_text(value) AS coalesce(regexp_matches(value::VARCHAR, '[^\s\x00]'), false);

CREATE OR REPLACE TEMP MACRO stpme_is_missing(value) AS
coalesce(regexp_full_match(value::VARCHAR, '(?i)\s*(|-|null|none|nan|nat|n/?a|#n/a|\\N)\s*'), true);

CREATE OR REPLACE TEMP MACRO stpme_text(value) AS CASE WHEN NOT stpme_is_missing(value) THEN value::VARCHAR END;

-- 12,5 and −12.5 as well as 12.5.
CREATE OR REPLACE TEMP MACRO stpme_number(value) AS
coalesce(try_cast(value AS DOUBLE), try_cast(translate(value::VARCHAR, ',−', '.-') AS DOUBLE));

-- Also 8.6 W, W8.6°, 8° 36' 30" W, (8.6) and 8.6-.
CREATE OR REPLACE TEMP MACRO stpme_degrees(value) AS
coalesce(
    stpme_number(value),
    [
        if(part.before || part.after IN ('S', 'W', '-', '()'), -1, 1) * (
            try_cast(part.degrees AS DOUBLE)
            + coalesce(try_cast(part.minutes AS DOUBLE), 0) / 60
            + coalesce(try_cast(part.seconds AS DOUBLE), 0) / 3600
        )
        FOR part IN [regexp_extract(
            translate(upper(value::VARCHAR), ',−', '.-'),
            '^\s*([NSEW(+-]?)\s*([\d.]+)\s*(?:[°º]\s*(?:([\d.]+)\s*[''′’]\s*(?:([\d.]+)\s*(?:["″”]|'''')?)?)?)?\s*([NSEW)-]?)\s*$',
            ['before', 'degrees', 'minutes', 'seconds', 'after']
        )]
        IF part.before || part.after IN ('', '+', 'N', 'E', 'S', 'W', '-', '()')
    ][1]
);

CREATE OR REPLACE TEMP MACRO stpme_in_hemisphere(degrees, letter) AS
CASE WHEN upper(trim(letter::VARCHAR)) IN ('S', 'W', 'SOUTH', 'WEST') THEN -abs(degrees) ELSE degrees END;

CREATE OR REPLACE TEMP MACRO stpme_flag(value) AS
coalesce(
    try_cast(value AS DOUBLE) > 0,
    CASE
        WHEN lower(trim(value::VARCHAR)) IN ('true', 't', 'yes', 'y', 'on', 'occupied', 'hired', 'busy') THEN true
        WHEN lower(trim(value::VARCHAR)) IN ('false', 'f', 'no', 'n', 'off', 'vacant', 'free', 'empty') THEN false
        ELSE stpme_number(value) > 0
    END
);

-- An id is text, so 007 stays 007. But 7.0, 7,0 or 7.000000 is what a data frame makes of 7, and ="007" what a
-- spreadsheet is given. 7.000 may be seven thousand.
CREATE OR REPLACE TEMP MACRO stpme_id(text) AS
CASE
    WHEN text IN ('NULL', 'null', '\N', 'None', 'nan', 'NaN', 'NA', 'N/A', '#N/A', '-') THEN NULL
    WHEN text LIKE '%0' AND (contains(text, '.0') OR contains(text, ',0')) OR text LIKE '% ' OR text < '!'
        OR text LIKE '="%' OR text LIKE '%' || chr(0) OR strlen(text) > length(text)  -- not ASCII
        THEN nullif(
            regexp_replace(
                nfc_normalize(trim(translate(text, chr(160) || chr(0), ' '))),
                '^(-?\d+)[.,](?:00?|0{4,})$|^="(.*)"$',
                '\1\2'
            ),
            ''
        )
    ELSE text
END;

CREATE OR REPLACE TEMP MACRO stpme_row_key(row_hash) AS printf('%016x', row_hash);
