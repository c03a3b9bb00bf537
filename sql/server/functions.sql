-- PostgreSQL's functions that DuckDB lacks or gives another meaning. A client's call of such a name comes here.

-- A trajectory as a client can send one. A time without a zone would depend on the connection's.
CREATE MACRO stpme_pg.main.trajectory_from_json(fixes) AS
from_json(
    if(
        regexp_matches(fixes, '"ts"\s*:\s*"[\d-]+[ T][\d:.]+"'),
        error('each ts in a JSON trajectory needs its zone, as in 2026-03-01T08:00:00Z'),
        fixes
    ),
    '[{"ts": "TIMESTAMPTZ", "lon": "DOUBLE", "lat": "DOUBLE", "heading_deg": "DOUBLE", "speed_mps": "DOUBLE"}]'
);

-- Numbers, times, text and arrays. `0 * x` passes on a NULL that greatest and least would skip.
CREATE MACRO stpme_pg.main.round(x, digits) AS system.main.round(x, digits),
    (x) AS if(typeof(x) LIKE 'DECIMAL%', system.main.round(x), round_even(replace_type(x, 1, 1e0), 0));
CREATE MACRO stpme_pg.main.sqrt(x) AS if(x < 0, error('cannot take square root of a negative number'), system.main.sqrt(x));
CREATE MACRO stpme_pg.main.ln(x) AS if(x <= 0, error('cannot take logarithm of zero or less'), system.main.ln(x));
CREATE MACRO stpme_pg.main.width_bucket(x, low, high, n) AS
least(greatest(floor(n * (x - low) / (high - low)) + 1, 0), n + 1)::INTEGER + (0 * sign(x))::INTEGER;
CREATE MACRO stpme_pg.main.date_bin(width, ts, origin) AS time_bucket(width::INTERVAL, ts, cast_to_type(origin, ts));
CREATE MACRO stpme_pg.main.substring(t, start) AS system.main.substring(t, greatest(start, 1) + 0 * start),
    (t, start, n) AS system.main.substring(t, greatest(start, 1), greatest(n + least(start - 1, 0), 0) + 0 * (n + start));
CREATE MACRO stpme_pg.main.substr(t, start) AS stpme_pg.main.substring(t, start),
    (t, start, n) AS stpme_pg.main.substring(t, start, n);
CREATE MACRO stpme_pg.main.length(t) AS len(t)::INTEGER;
CREATE MACRO stpme_pg.main.quote_ident(t) AS
if(regexp_full_match(t, '[a-z_][a-z0-9_]*'), t, '"' || replace(t, '"', '""') || '"');
CREATE MACRO stpme_pg.main.quote_literal(t) AS '''' || replace(t::VARCHAR, '''', '''''') || '''';
CREATE MACRO stpme_pg.main.quote_nullable(t) AS coalesce(stpme_pg.main.quote_literal(t), 'NULL');
CREATE MACRO stpme_pg.main.parse_ident(t) AS
list_transform(
    regexp_extract_all(t, '"([^"]|"")*"|[^."]+'),
    lambda part: if(part LIKE '"%', replace(part[2:-2], '""', '"'), lower(part))
);
CREATE MACRO stpme_pg.main.array_lower(items, dimension) AS if(len(items) > 0, 1, NULL);
CREATE MACRO stpme_pg.main.array_upper(items, dimension) AS nullif(array_length(items, dimension), 0)::INTEGER;
CREATE MACRO stpme_pg.main.cardinality(items) AS len(items)::INTEGER;
CREATE MACRO stpme_pg.main._pg_expandarray(items) AS unnest(list_transform(items, lambda x, n: {'x': x, 'n': n}));

-- The connection.
CREATE MACRO stpme_pg.main.version() AS 'PostgreSQL 15.0 (stpme_db on DuckDB ' || system.main.version() || ')';
CREATE MACRO stpme_pg.main."current_user"() AS 'stpme';
CREATE MACRO stpme_pg.main."current_schema"() AS 'public';
CREATE MACRO stpme_pg.main.current_schemas(implicit) AS if(implicit, ['pg_catalog', 'public'], ['public']);
CREATE MACRO stpme_pg.main.current_setting(name, missing_ok := false) AS
coalesce(
    json_extract_string(getvariable('pg_settings'), lower(name)),
    if(missing_ok, NULL, error('unrecognized configuration parameter "' || name || '"'))
);
CREATE MACRO stpme_pg.main.set_config(name, value, is_local) AS
if(name = 'jit', 'off', error('set_config is not supported; use SET'));
CREATE MACRO stpme_pg.main.pg_backend_pid() AS stpme_pg.main.current_setting('pid')::INTEGER;
CREATE MACRO stpme_pg.main.pg_advisory_unlock_all() AS '';
CREATE MACRO stpme_pg.main.pg_is_in_recovery() AS false;
CREATE MACRO stpme_pg.main.pg_encoding_to_char(encoding) AS 'UTF8';

-- The catalog.
CREATE MACRO stpme_pg.main.to_regclass(t) AS
CASE
    WHEN t IN ('pg_class', 'pg_catalog.pg_class') THEN 1259
    ELSE (
        SELECT map(list([r.schema, r.name]), list(r.oid)) FROM stpme_pg.main.relations r
    )[list_concat(['public'], stpme_pg.main.parse_ident(t))[-2:]]
END;
CREATE MACRO stpme_pg.main.to_regtype(t) AS
(SELECT map(list(k.name), list(k.oid)) FROM stpme_pg.main.types k)[t];
CREATE MACRO stpme_pg.main.to_regnamespace(t) AS
(SELECT map(list(n.nspname), list(n.oid)) FROM stpme_pg.main.pg_namespace n)[t];
CREATE MACRO stpme_pg.main.name_of_regclass(id) AS
(SELECT map(list(r.oid), list(r.name)) FROM stpme_pg.main.relations r)[id::BIGINT];
CREATE MACRO stpme_pg.main.name_of_regtype(id) AS
(SELECT map(list(k.oid), list(k.sql_name)) FROM stpme_pg.main.types k)[id::INTEGER];
CREATE MACRO stpme_pg.main.name_of_regnamespace(id) AS
(SELECT map(list(n.oid), list(n.nspname)) FROM stpme_pg.main.pg_namespace n)[id::BIGINT];
CREATE MACRO stpme_pg.main.format_type(id, modifier) AS
stpme_pg.main.name_of_regtype(id) || if(modifier > 0, printf('(%d,%d)', modifier::INT >> 16, modifier::INT % 65536 - 4), '');
CREATE MACRO stpme_pg.main.col_description(id, place) AS
(SELECT map(list([d.objoid, d.objsubid]), list(d.description)) FROM stpme_pg.main.pg_description d)[[id::BIGINT, place::BIGINT]];
CREATE MACRO stpme_pg.main.obj_description(id, catalog := 'pg_class') AS stpme_pg.main.col_description(id, 0);
CREATE MACRO stpme_pg.main.pg_get_viewdef(id, pretty := false) AS
(SELECT map(list(r.oid), list(r.definition)) FROM stpme_pg.main.relations r)[id::BIGINT];
CREATE MACRO stpme_pg.main.pg_table_is_visible(id) AS
id::BIGINT IN (SELECT r.oid FROM stpme_pg.main.relations r WHERE r.schema = 'public');
CREATE MACRO stpme_pg.main.pg_get_userbyid(id) AS 'stpme';
CREATE MACRO stpme_pg.main.has_any_column_privilege(who, t, privilege) AS privilege ILIKE '%select%';
CREATE MACRO stpme_pg.main.has_table_privilege(t, privilege) AS privilege ILIKE '%select%',
    (who, t, privilege) AS privilege ILIKE '%select%';

-- Of things that the catalog never lists.
CREATE MACRO stpme_pg.main.pg_get_expr(tree, id, pretty := false) AS NULL::VARCHAR;
CREATE MACRO stpme_pg.main.pg_get_constraintdef(id, pretty := false) AS NULL::VARCHAR;
CREATE MACRO stpme_pg.main.pg_get_indexdef(id, place := 0, pretty := false) AS NULL::VARCHAR;
CREATE MACRO stpme_pg.main.pg_get_ruledef(id, pretty := false) AS NULL::VARCHAR;
CREATE MACRO stpme_pg.main.pg_get_serial_sequence(t, name) AS NULL::VARCHAR;
CREATE MACRO stpme_pg.main.pg_get_statisticsobjdef_columns(id) AS NULL::VARCHAR;
CREATE MACRO stpme_pg.main.pg_relation_is_publishable(id) AS false;
CREATE MACRO stpme_pg.main.pg_table_size(id) AS NULL::BIGINT;
