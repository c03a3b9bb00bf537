-- A row for one value that has swallowed whole lines, if there is any.
SELECT stpme_file, split_part(value, chr(10), 1)[:40]
FROM (SELECT stpme_file, unnest(list_value(*COLUMNS('^field_'))) AS value FROM csv_rows)
WHERE contains(value, chr(10)) AND len(string_split(value, $delimiter)) >= $fields
LIMIT 1;
