-- Whether some text has an id as a word of its own, and not as a part of a date, a time or a decimal.
CREATE TEMP MACRO stpme_mentions(text, id) AS regexp_matches(
    regexp_replace(text, '\d{4}([-/.]\d\d){1,2}|\d\d?([-/.]\d\d?)[-/.]\d{4}|\d+(:\d\d)+|\d+\.\d+', ' ', 'g'),
    '(^|[^\pL\pN])' || regexp_escape(id) || '($|[^\pL\pN])'
);

-- Whether a file, or the folder that it is in, is named after an object.
CREATE TEMP MACRO stpme_is_named_after(file, id) AS stpme_mentions(regexp_extract(file, '([^/\\]*[/\\])?[^/\\]*$'), id);
