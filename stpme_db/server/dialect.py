"""Making a query mean in DuckDB what it means in PostgreSQL. The functions it calls are in sql/server/functions.sql."""

import re
from functools import partial

from pg_mimic.arrays import parse_array_literal
from pg_mimic.errors import PgError

from stpme_db.names import name_parts, quoted
from stpme_db.server.column_names import with_column_names
from stpme_db.server.database import CATALOG, Names
from stpme_db.server.errors import NOT_SUPPORTED
from stpme_db.server.formats import formatted, strftime_format
from stpme_db.server.settings import zone_named
from stpme_db.server.tree import (
    Node,
    array_of_any,
    expression,
    is_parameter,
    operands_of,
    path_of,
    renamed,
    rewritten,
    spelling,
    text,
    text_of,
)
from stpme_db.server.types import NUMERIC

SCHEMAS = {"public": ("main",), "pg_catalog": (CATALOG, "main"), "information_schema": (CATALOG, "information")}
KEYWORDS = {"current_user": "current_user", "user": "current_user", "session_user": "current_user"}
KEYWORDS |= {"current_role": "current_user", "current_schema": "current_schema"}
TYPES = {"name": "VARCHAR", "char": "VARCHAR", "jsonb": "JSON", "regproc": "VARCHAR", "int2vector": "INTEGER[]"}
SYNONYMS = {
    **dict.fromkeys(["json_build_object", "jsonb_build_object"], "json_object"),
    **dict.fromkeys(["json_build_array", "jsonb_build_array"], "json_array"),
    "btrim": "trim",
    "every": "bool_and",
    "jsonb_array_length": "json_array_length",
    "to_jsonb": "to_json",
}
OPERATORS = {
    "~": "regexp_matches($1, $2)",
    "!~": "NOT regexp_matches($1, $2)",
    "~~": r"$1 LIKE $2 ESCAPE '\'",
    "!~~": r"$1 NOT LIKE $2 ESCAPE '\'",
    "~~*": r"$1 ILIKE $2 ESCAPE '\'",
    "!~~*": r"$1 NOT ILIKE $2 ESCAPE '\'",
}
SUMMAND = "replace_type($1, NULL::BIGINT, NULL::DECIMAL(38, 0))"  # a sum of bigints is numeric: it divides exactly
TIME_FORMATS = {
    "to_char": "strftime($1, $2)",
    "to_date": "strptime($1, $2)::DATE",
    "to_timestamp": "strptime($1, $2)::TIMESTAMPTZ",
}


def translated(statement: Node, sql: str, names: Names) -> Node:
    source = sql.encode()
    named = rewritten(statement, partial(with_column_names, source))
    return rewritten(named, lambda node: _expression(source, names, node) if "class" in node else _clause(names, node))


def _expression(sql: bytes, names: Names, node: Node) -> Node | None:
    match node:
        case {"class": "FUNCTION" | "WINDOW"}:
            return _call(renamed(node, node["function_name"]) if node["schema"] in SCHEMAS else node, sql, names)
        case {"class": "CAST"}:
            return _cast(node)
        case {"class": "TYPE"}:
            return _type(node, sql)
        case {"class": "COLUMN_REF", "column_names": [_]} if keyword := KEYWORDS.get(spelling(node, sql)):
            return expression(f'{CATALOG}.main."{keyword}"()') | {"alias": spelling(node, sql)}
        case {"class": "COLUMN_REF", "column_names": [schema, table, column]} if schema in SCHEMAS:
            return node | {"column_names": [table, column]}
        case {"class": "COLLATE", "collation": "pg_catalog.default" | "default" | "C" | "pg_catalog.C"}:
            return node["child"]
        case {"comparison_type": "COMPARE_EQUAL"} if literal := text_of(array_of_any(node) or {}):
            items = _array(literal)["children"]
            return expression("1 IN (1)") | {"children": [node["child"], *items]} if items else expression("false")
    return None


def _clause(names: Names, node: Node) -> Node | None:
    match node:
        case {"type": "TABLE_FUNCTION", "function": call} if call["function_name"] in names.scalar_functions:
            name = node["alias"] or call["function_name"]
            return node | {"function": expression("unnest([$1])", call), "alias": name, "column_name_alias": [name]}
        case {"method": "System" | "Bernoulli", "is_percentage": False}:
            return node | {"is_percentage": True}
        case {"select_list": items}:
            return node | {"select_list": list(map(_as_rows, items))}
        case {"type": "BASE_TABLE"}:
            return renamed(node, *path) if (path := _table(path_of(node), names)) != path_of(node) else None
        case {"type": "DESCENDING", "null_order": "ORDER_DEFAULT"}:
            return node | {"null_order": "NULLS FIRST"}
    return None


def _as_rows(item: Node) -> Node:
    is_series = item.get("function_name") == "generate_series"
    return expression("unnest($1)", item) | {"alias": item["alias"]} if is_series else item


def _table(path: tuple[str, ...], names: Names) -> tuple[str, ...]:
    if path in names.tables:
        return path
    *_, schema, name = ("pg_catalog", *path)
    there = (*SCHEMAS.get(schema, (schema,)), name)
    return there if there in names.tables else path


def _type(node: Node, sql: bytes) -> Node | None:
    name = path_of(node)[-1]
    if name in ("decimal", "numeric") and not node["children"]:
        return expression(f"NULL::{NUMERIC}")["type_expr"]
    if name == "float" and spelling(node, sql) == "float":
        return expression("NULL::DOUBLE")["type_expr"]
    if name in TYPES:
        return expression(f"NULL::{TYPES[name]}")["type_expr"]
    return renamed(node, name) if node["schema"] == "pg_catalog" or name.startswith("reg") else None


def _cast(node: Node) -> Node | None:
    value, literal = node["child"], text_of(node["child"])
    match node["type_expr"]:
        case {"type_name": "regclass" | "regtype" | "regnamespace" as kind}:
            is_name = not literal.isdigit() if literal else value["class"] == "FUNCTION" or is_parameter(value)
            return expression(f"{CATALOG}.main.{'to_' if is_name else 'name_of_'}{kind}($1)", value)
        case {"type_name": "list", "children": [{"type_name": item}]} if literal and literal.startswith("{"):
            return node | {"child": _array(literal)} if not item.startswith("reg") else None
        case {"type_name": "VARCHAR", "children": [length]}:
            return expression("left($1::VARCHAR, $2)", value, length)
        case {"type_name": "BLOB" | "bytea"} if literal and literal.startswith("\\x"):
            return expression("unhex($1)", text(literal[2:]))
    return None


def _array(literal: str) -> Node:
    def listed(item: object) -> Node:
        if not isinstance(item, list):
            return expression("NULL") if item is None else text(str(item))
        return expression("ARRAY[]") | {"children": [listed(child) for child in item]}

    return listed(parse_array_literal(literal))


def _call(call: Node, sql: bytes, names: Names) -> Node:
    name, operands = path_of(call)[-1], operands_of(call)
    if name in names.macros and operands:
        return _with_operands(call, [_first_operand(operands[0], name, names), *operands[1:]])
    if name in names.pg_functions:
        return renamed(call, CATALOG, "main", name)
    if name.startswith("regexp_") and (unlike := re.match(r"(?:not\s+)?(similar|regexp_matches)", spelling(call, sql))):
        raise PgError(NOT_SUPPORTED, f"{unlike[1]} is not supported; use LIKE, ~ or regexp_extract_all")
    if name == "sum" and len(operands) == 1:
        return _with_operands(call, [expression(SUMMAND, *operands)])
    if name in ("json_agg", "jsonb_agg"):
        return expression("to_json($1)", renamed(call, "list"))
    if name == "format" and operands:
        return formatted(_constant(operands[0], name), operands[1:])
    if name in SYNONYMS:
        return renamed(call, SYNONYMS[name])
    return (_binary_call(name, call, *operands) if len(operands) == 2 else None) or call


def _binary_call(name: str, call: Node, left: Node, right: Node) -> Node | None:
    if name == "/" and not _is_interval(left):
        return renamed(call, "//")  # which DuckDB rounds only between integers, and refuses for an interval
    if name in OPERATORS and ("~~" not in name or "\\" in (text_of(right) or "\\")):
        return expression(OPERATORS[name], left, right)
    if name in TIME_FORMATS:
        return expression(TIME_FORMATS[name], left, text(strftime_format(_constant(right, name))))
    if name == "timezone" and (zone := text_of(left)):
        return _with_operands(call, [text(zone_named(f"UTC{zone}" if zone[0] in "+-" else zone)), right])
    if name == "date_part":  # a whole number would make a division round
        parts = {"second": "microsecond($1) / 1e6", "millisecond": "microsecond($1) / 1e3"}
        return expression(parts.get((text_of(left) or "").lower().removesuffix("s"), "$2::DOUBLE"), right, call)
    return None


def _with_operands(call: Node, operands: list[Node]) -> Node:
    pairs = zip(call["arguments"], operands, strict=True)
    return call | {"arguments": [argument | {"expression": operand} for argument, operand in pairs]}


def _first_operand(operand: Node, macro: str, names: Names) -> Node:
    """A trajectory may come as JSON, the form in which it is sent, and a table's name may start with public."""
    literal = text_of(operand)
    if names.macros[macro].reads_table and literal and name_parts(literal)[0] == "public":
        return text(quoted(*_table(tuple(name_parts(literal.lower())), names)))
    is_json = operand.get("type_expr", {}).get("type_name", "").upper() in ("JSON", "VARCHAR", "TEXT")
    if names.macros[macro].first_parameter == "traj" and (literal or is_json or is_parameter(operand)):
        return expression(f"{CATALOG}.main.trajectory_from_json($1::JSON)", operand)
    return operand


def _is_interval(operand: Node) -> bool:
    """As far as the text shows."""
    match operand:
        case {"function_name": "+" | "-" | "*" | "/"}:
            return any(map(_is_interval, operands_of(operand)))
        case {"function_name": name}:
            return name in ("age", "to_days", "to_hours", "to_minutes", "to_seconds")
    return operand.get("type_expr", {}).get("type_name") == "INTERVAL"


def _constant(operand: Node, function: str) -> str:
    if (literal := text_of(operand)) is None:
        raise PgError(NOT_SUPPORTED, f"{function} needs its format as a plain string")
    return literal
