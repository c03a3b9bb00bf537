-- One row for each setting that the user has changed and the files here rely on, with the value they need.
SELECT needed
FROM (
    VALUES
        ('default_order = ASCENDING', current_setting('default_order') ILIKE 'ASC%'),
        ('default_null_order = NULLS_LAST', current_setting('default_null_order') ILIKE 'NULLS_LAST'),
        ('integer_division = false', NOT current_setting('integer_division'))
) AS settings (needed, is_usual)
WHERE NOT is_usual;
