-- Macros that read times as people spell them, in the manner of values.sql.

-- A time is read as its microseconds since 1970, doubled, plus 1 if that is wall-clock time and not UTC.
CREATE OR REPLACE TEMP MACRO stpme_instant(micros, is_wall) AS try(2 * micros + is_wall::BIGINT);

CREATE OR REPLACE TEMP MACRO stpme_time_of_number(number, epoch_seconds) AS
CASE
    WHEN epoch_seconds OR number BETWEEN 1e8 AND 1e10 THEN try(2 * (number * 1e6)::BIGINT)
    WHEN number BETWEEN 3e11 AND 1e13 THEN 2 * (number * 1e3)::BIGINT
    WHEN number BETWEEN 1e14 AND 1e16 THEN 2 * number::BIGINT
    WHEN number BETWEEN 1e17 AND 1e19 THEN 2 * (number / 1e3)::BIGINT
    WHEN number BETWEEN 1e13 AND 1e14 THEN 2 * epoch_us(try_strptime(number::BIGINT::VARCHAR, '%Y%m%d%H%M%S')) + 1
    WHEN number BETWEEN 1e11 AND 3e11 THEN 2 * epoch_us(try_strptime(number::BIGINT::VARCHAR, '%Y%m%d%H%M')) + 1
    -- A spreadsheet's days since 1900, to a tenth of a second.
    WHEN number BETWEEN 32000 AND 60000 THEN 2 * 100000 * ((number - 25569) * 864000)::BIGINT + 1
    WHEN number = 0 THEN 0
END;

-- 20240131T083000, and Wed Jan 31 08:30:00 UTC 2024, in the order and with the punctuation of other times.
CREATE OR REPLACE TEMP MACRO stpme_usual_order(text) AS
CASE
    WHEN text LIKE '%:% ____' AND text >= 'A' THEN regexp_replace(text, ' (\d\d:.*) (\d{4})$', ' \2 \1')
    ELSE regexp_replace(text, '^\s*(\d{4})(\d\d)(\d\d)[T _]?(\d\d):?(\d\d):?(\d\d)', '\1-\2-\3 \4:\5:\6')
END;

CREATE OR REPLACE TEMP MACRO stpme_time_parts(text) AS
regexp_extract(
    stpme_usual_order(upper(translate(text, '年月日' || chr(160) || chr(8239), '--   '))),
    '^\s*(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? +)?(\d{1,4}|[A-Z]{3,})[-/. ] *(\d\d?|[A-Z]{3,})[-/., ]+(\d{1,4})'
    '(?:(?:[T_,.: ]+| - )(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?\s*([AP]?)(?:\.? ?M\.?\b\.?)??'
    '\s*(Z(?:\[UTC\])?|[A-Z][A-Z]?[A-Z][CT])??\s*(?:([+-])(\d\d?):?(\d\d)?(?: [A-Z]+| ?[(\[].*)?)?)?\s*$',
    ['a', 'b', 'c', 'hour', 'minute', 'second', 'half', 'zone', 'sign', 'hours', 'minutes']
);

CREATE OR REPLACE TEMP MACRO stpme_month(text) AS
coalesce(
    try_cast(text AS INTEGER),
    list_position(['JAN', 'FEB', 'MAR', 'APR', 'MAY', 'JUN', 'JUL', 'AUG', 'SEP', 'OCT', 'NOV', 'DEC'], text[:3])
);

CREATE OR REPLACE TEMP MACRO stpme_date_of_parts(part, date_order) AS
CASE
    WHEN len(part.a) = 4 AND part.a < 'A' THEN make_date(part.a::INTEGER, stpme_month(part.b), part.c::INTEGER)
    WHEN date_order = 'year first' THEN make_date(2000 + part.a::INTEGER, stpme_month(part.b), part.c::INTEGER)
    WHEN part.a < 'A' AND (part.b >= 'A' OR date_order = 'day first')
        THEN make_date(part.c::INTEGER + if(len(part.c) = 2, 2000, 0), stpme_month(part.b), part.a::INTEGER)
    WHEN part.a >= 'A' OR date_order = 'month first'
        THEN make_date(part.c::INTEGER + if(len(part.c) = 2, 2000, 0), stpme_month(part.a), part.b::INTEGER)
END;

-- Only the abbreviations that mean one thing: CST, IST and BST do not.
CREATE OR REPLACE TEMP MACRO stpme_offset_s(part) AS
CASE
    WHEN part.sign <> '' THEN (part.sign || '60')::INTEGER * (60 * part.hours::INTEGER + ('0' || part.minutes)::INTEGER)
    ELSE 3600 * MAP {
        '': 0, 'Z': 0, 'Z[UTC]': 0, 'UTC': 0, 'GMT': 0,
        'WET': 0, 'WEST': 1, 'CET': 1, 'CEST': 2, 'EET': 2, 'EEST': 3, 'JST': 9, 'KST': 9, 'AEST': 10, 'AEDT': 11,
        'EDT': -4, 'EST': -5, 'CDT': -5, 'MDT': -6, 'MST': -7, 'PDT': -7, 'PST': -8
    }[part.zone]
END;

CREATE OR REPLACE TEMP MACRO stpme_time_of_parts(part, date_order) AS
try(stpme_instant(
    epoch_us(stpme_date_of_parts(part, date_order) + make_time(
        if(part.half = '', ('0' || part.hour)::INTEGER, part.hour::INTEGER % 12 + if(part.half = 'P', 12, 0)),
        ('0' || part.minute)::INTEGER,
        ('0' || replace(part.second, ',', '.'))::DOUBLE
    )) - 1000000::BIGINT * stpme_offset_s(part),
    part.zone || part.sign = ''
));

-- A cast to TIMESTAMP drops an offset or a PM without a word, so it gets only text that can hold neither.
CREATE OR REPLACE TEMP MACRO stpme_time(value, date_order, epoch_seconds) AS
CASE
    WHEN typeof(value) IN ('TIMESTAMP WITH TIME ZONE', 'TIMESTAMPTZ_NS')
        THEN stpme_instant(epoch_us(try_cast(value AS TIMESTAMPTZ)), false)
    WHEN typeof(value) LIKE 'TIMESTAMP%' THEN stpme_instant(epoch_us(try_cast(value AS TIMESTAMP)), true)
    WHEN typeof(value) <> 'VARCHAR' AND typeof(value) NOT LIKE 'ENUM%'
        THEN stpme_time_of_number(try_cast(value AS DOUBLE), epoch_seconds)
    WHEN NOT contains(value::VARCHAR, ':') AND stpme_number(value) IS NOT NULL
        THEN stpme_time_of_number(stpme_number(value), epoch_seconds)
    ELSE coalesce(
        CASE
            WHEN value::VARCHAR LIKE '____-__-_____:__:__' THEN 2 * epoch_us(try_cast(value AS TIMESTAMP)) + 1
            WHEN value::VARCHAR LIKE '____-%Z' THEN stpme_instant(epoch_us(try_cast(value AS TIMESTAMP)), false)
            WHEN value::VARCHAR LIKE '____-__-_____:__:__.%' AND try_cast(substr(value::VARCHAR, 21) AS UINTEGER) IS NOT NULL
                THEN 2 * epoch_us(try_cast(value AS TIMESTAMP)) + 1
            WHEN value::VARCHAR LIKE '____-__-_____:__:__ UTC' THEN 2 * epoch_us(try_cast(value AS TIMESTAMP))
            WHEN date_order = 'day first' AND replace(value::VARCHAR, '.', '/') LIKE '__/__/____ __:__:__'
                THEN 2 * epoch_us(try_strptime(replace(value::VARCHAR, '.', '/'), '%d/%m/%Y %H:%M:%S')) + 1
            WHEN date_order = 'month first' AND value::VARCHAR LIKE '%/____ %M'
                THEN 2 * epoch_us(try_strptime(value::VARCHAR, '%m/%d/%Y %I:%M:%S %p')) + 1
            WHEN regexp_full_match(value::VARCHAR, '\d{4}-\d\d-\d\d[T ][\d:.]{8,}[+-][\d:]+')
                THEN 2 * epoch_us(try_cast(value AS TIMESTAMPTZ))
        END,
        [stpme_time_of_parts(part, date_order) FOR part IN [stpme_time_parts(value::VARCHAR)]][1]
    )
END;

-- A spreadsheet may have added midnight to the date, taken the zeros off 083000, or kept either as a number of days.
CREATE OR REPLACE TEMP MACRO stpme_date_and_time(date, time) AS
CASE
    WHEN contains(date::VARCHAR, ':') THEN regexp_replace(date::VARCHAR, '[T ]+(00?|12):00.*', '')
    WHEN strlen(date::VARCHAR) = 5 THEN (DATE '1899-12-30' + try_cast(date::VARCHAR AS INTEGER))::VARCHAR
    ELSE date::VARCHAR
END || ' ' || CASE
    WHEN contains(time::VARCHAR, ':') THEN time::VARCHAR
    WHEN stpme_number(time) BETWEEN 0 AND 0.9999995
        THEN (TIME '00:00' + to_milliseconds(100 * round(stpme_number(time) * 864000)))::VARCHAR
    ELSE lpad(time::VARCHAR, 6, '0')
END;
