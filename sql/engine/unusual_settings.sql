-- One row for each setting that the user has changed and the files here rely on, with the value they need.
SELECT needed
FROM (
    VALUES
        ('default_order = ASCENDING', current_setting('default_order') ILIKE 'ASC%'),
        ('default_null_order = NULLS_LAST', current_setting('default_null_order') ILIKE 'NULLS_LAST'),
        ('integer_division = false', NOT current_setting('integer_division')),
        ('default_collation = ''''', current_setting('default_collation') = ''),
        ('disable_timestamptz_casts = false', NOT current_setting('disable_timestamptz_casts')),
        ('enable_view_dependencies = false', NOT current_setting('enable_view_dependencies')),
        ('preserve_identifier_case = preserve_case', current_setting('preserve_identifier_case') = 'preserve_case')
) AS settings (needed, is_usual)
WHERE NOT is_usual;
