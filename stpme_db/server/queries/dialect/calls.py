"""Calls of functions: PostgreSQL's, and stpme_db's own."""

import re

from pg_mimic.errors import PgError

from stpme_db.engine.names import name_parts, quoted
from stpme_db.server.database import CATALOG, Macro, Names
from stpme_db.server.errors import NOT_SUPPORTED
from stpme_db.server.queries.dialect.casts import as_text, is_untyped
from stpme_db.server.queries.dialect.formats import formatted, strptime_format, time_as_text
from stpme_db.server.queries.dialect.rounding import rounded_if_numeric
from stpme_db.server.queries.dialect.schemas import pg_call, table_path
from stpme_db.server.queries.tree import (
    Node,
    expression,
    operands_of,
    path_of,
    renamed,
    spelling,
    text,
    text_of,
    with_operands,
)
from stpme_db.server.zones import zone_at

SYNONYMS = {
    "btrim": "trim",  # for psql
    "json_build_object": "json_object",  # for SQLAlchemy
}
SUMMAND = "replace_type($1, NULL::BIGINT, NULL::DECIMAL(38, 0))"  # a sum of bigints is numeric: it divides exactly
MICROSECONDS_IN = {"s": 10**6, "sec": 10**6, "second": 10**6, "ms": 1000, "msec": 1000, "millisecond": 1000}


def translated_call(call: Node, sql: bytes, names: Names) -> Node:
    name, operands = path_of(call)[-1], operands_of(call)
    if name in names.macros and operands:
        return with_operands(call, _first_operand(operands[0], names.macros[name], names), *operands[1:])
    if digits := _digits(name, operands):
        call = with_operands(call, rounded_if_numeric(operands[0], digits, sql), *operands[1:])
    if name in names.pg_functions:
        return renamed(call, CATALOG, "main", name)
    if name in SYNONYMS:
        return renamed(call, SYNONYMS[name])
    return _aggregate(name, call, sql) or _of_times(name, call) or _of_text(name, call, sql) or call


def _first_operand(operand: Node, macro: Macro, names: Names) -> Node:
    """A trajectory may come as JSON, the form in which it is sent, and a table's name may start with public."""
    literal = text_of(operand)
    if macro.reads_table and literal and name_parts(literal)[0] == "public":
        return text(quoted(*table_path(tuple(name_parts(literal.lower())), names)))
    is_json = operand.get("type_expr", {}).get("type_name", "").upper() in ("JSON", "VARCHAR", "TEXT")
    if macro.first_parameter == "traj" and (is_json or is_untyped(operand)):
        return pg_call("trajectory_from_json", expression("$1::JSON", operand))
    return operand


def _digits(name: str, operands: list[Node]) -> str | None:
    """The decimal places to which a numeric must be right, if the function rounds."""
    match name, operands:
        case "round", [_]:
            return "0"
        case "round", [_, {"literal": {"kind": "INTEGER", "text": digits}}]:
            return digits
        case "floor" | "ceil" | "ceiling" | "trunc", [_, *_]:
            return "12"
    return None


def _aggregate(name: str, call: Node, sql: bytes) -> Node | None:
    match name, operands_of(call):
        case "sum", [summand]:
            return with_operands(call, expression(SUMMAND, summand))
        case "corr" | "regr_slope" | "regr_intercept", [_, _]:
            return expression("nullif($1, 'NaN'::DOUBLE)", call)
        case "quantile_cont", [_] if spelling(call, sql).startswith("percentile_cont") and _orders(call):
            order = _orders(call)[0]
            return _ordered(call, order | {"expression": expression("$1::DOUBLE", order["expression"])})
        case "array_agg" | "string_agg", [item, *_] if call["class"] == "FUNCTION" and call["distinct"]:
            return None if _orders(call) else _ordered(call, *_orders(expression("list(1 ORDER BY $1)", item)))
    return None


def _orders(aggregate: Node) -> list[Node]:
    return aggregate.get("order_bys", {}).get("orders", [])


def _ordered(aggregate: Node, *orders: Node) -> Node:
    return aggregate | {"order_bys": aggregate["order_bys"] | {"orders": list(orders)}}


def _of_times(name: str, call: Node) -> Node | None:
    match name, operands_of(call):
        case "to_char", [time, pattern]:
            return time_as_text(time, _constant(pattern, name))
        case "to_date" | "to_timestamp", [time, pattern]:
            template = "strptime($1, $2)::DATE" if name == "to_date" else "strptime($1, $2)::TIMESTAMPTZ"
            return expression(template, time, text(strptime_format(_constant(pattern, name))))
        case "timezone", [zone, time]:
            return with_operands(call, text(zone_at(given)) if (given := text_of(zone)) else zone, _from_date(time))
        case "date_trunc", [unit, time]:
            return with_operands(call, unit, _from_date(time))
        case "generate_series", [first, last, step]:
            return with_operands(call, _from_date(first), _from_date(last), step)
        case "date_part", [part, time]:  # a whole number would lose a second's fraction, and make a division round
            field = (text_of(part) or "").lower()
            if size := MICROSECONDS_IN.get(field) or MICROSECONDS_IN.get(field.removesuffix("s")):
                return expression(f"$1::DOUBLE / {size}", with_operands(call, text("microseconds"), time))
            return expression("$1::DOUBLE", call)
    return None


def _from_date(time: Node) -> Node:
    """Where a time is wanted, PostgreSQL takes a date as its midnight in the connection's zone."""
    return time if is_untyped(time) else expression("replace_type($1, NULL::DATE, NULL::TIMESTAMPTZ)", time)


def _of_text(name: str, call: Node, sql: bytes) -> Node | None:
    if name.startswith("regexp_") and (unlike := re.match(r"(?:not\s+)?(similar|regexp_matches)", spelling(call, sql))):
        raise PgError(NOT_SUPPORTED, f"{unlike[1]} is not supported; use LIKE, ~ or regexp_extract_all")
    match name, operands_of(call):
        case "format", [pattern, *values]:
            return formatted(_constant(pattern, name), values)
        case "concat" | "concat_ws", [*pieces]:
            return with_operands(call, *map(as_text, pieces))
    return None


def _constant(operand: Node, function: str) -> str:
    if (literal := text_of(operand)) is None:
        raise PgError(NOT_SUPPORTED, f"{function} needs its format as a plain string")
    return literal
