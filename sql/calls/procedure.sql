-- The macro of one procedure. It becomes call.sql when DuckDB plans it.
CREATE OR REPLACE TEMP MACRO $name($parameters) AS TABLE
FROM query(stpme_plan_call(
    stpme_session(), txid_current(), current_database(), current_schema(), current_setting('threads'),
    '$name', json_merge_patch('{}', to_json({$options}))
));
