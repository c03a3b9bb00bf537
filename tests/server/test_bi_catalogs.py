"""Queries of the kinds with which Grafana and Metabase find tables and draw charts."""

import pytest

ON_SEARCH_PATH = """
quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(path[n]) = '"$user"' THEN user ELSE trim(path[n]) END
    FROM string_to_array(current_setting('search_path'), ',') path, generate_series(1, array_upper(path, 1)) AS n
)
"""
GRAFANA = {
    "SELECT current_setting('server_version_num')::int / 100": [(1500,)],
    "SELECT extversion FROM pg_extension": [],
    f"SELECT quote_ident(table_name) FROM information_schema.tables WHERE NOT {ON_SEARCH_PATH}": [('"Odd; ""name"',)],
    """
    SELECT column_name, data_type FROM information_schema.columns
    WHERE array_length(parse_ident('public.live'), 1) = 2 AND table_name = (parse_ident('public.live'))[2]
    """: [("trip_id", "bigint"), ("object_id", "text"), ("traj", "json")],
    """
    SELECT floor(extract(epoch FROM instant) / 7200) * 7200 AS "time", count(*) FROM kinds
    WHERE instant BETWEEN '2026-03-01T00:00:00Z' AND '2026-03-02T00:00:00.5Z' GROUP BY 1
    """: [(1772352000, 1)],
    "-- ping": None,
}
METABASE = {
    "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED": None,
    "SET SESSION TIMEZONE TO 'UTC'; SHOW timezone;": None,
    "SELECT typname FROM pg_type WHERE oid IN (SELECT enumtypid FROM pg_enum)": [],
    """
    SELECT nspname, relkind, description, nullif(n_live_tup, 0)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
    LEFT JOIN pg_description d ON objoid = c.oid AND objsubid = 0 AND classoid = 'pg_class'::regclass
    LEFT JOIN pg_stat_user_tables s ON schemaname = nspname AND s.relname = c.relname
    WHERE nspname !~ '^pg_' AND c.relname = 'kinds'
    """: [("public", "r", "One of each.", 2)],
    """
    SELECT
        format('%s', udt_name), is_identity, is_generated,
        col_description(format('%I.%I', table_schema::text, table_name::text)::regclass::oid, ordinal_position)
    FROM information_schema.columns LEFT JOIN information_schema.key_column_usage USING (table_name, column_name)
    WHERE column_name = 'big'
    """.replace("table_schema", "columns.table_schema").replace("ordinal", "columns.ordinal"): [
        ("int8", "NO", "NEVER", "Past 2^53.")
    ],
    "SELECT attname FROM pg_constraint, pg_attribute WHERE contype = 'f'::char AND attnum = ANY(conkey)": [],
    "SELECT (information_schema._pg_expandarray(indkey)).n FROM pg_index WHERE pg_get_expr(indpred, 1) IS NULL": [],
    """
    SELECT has_table_privilege(current_user, 'public.live', 'SELECT'), has_table_privilege('live', 'UPDATE'),
        has_schema_privilege(current_user, 'public', 'USAGE')
    """: [(True, False, True)],
    """
    SELECT CAST(extract(dow FROM "public"."kinds"."instant") AS integer) + 1, CAST("kinds"."whole" AS float) / 2
    FROM "public"."kinds" WHERE "public"."kinds"."instant" >= DATE_TRUNC('month', NOW() + INTERVAL '-900 month')
    """: [(1, 1.5)],
}


@pytest.mark.parametrize(("sql", "rows"), (GRAFANA | METABASE).items(), ids=lambda value: str(value).strip()[:40])
def test_a_query_of_a_bi_tool(pg, sql, rows):
    result = pg.execute(sql)
    assert (result.fetchall() if result.description else None) == rows
