"""The types of a query's $1, $2 and so on, and their values."""

import json
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import duckdb
from pg_mimic.errors import PgError
from pg_mimic.types import decode_binary_param, decode_text_param

from stpme_db.server.tree import Node, array_of_any, expression, is_parameter, nodes, rewritten
from stpme_db.server.types import BY_NAME, BY_OID, TEXT, PgType

MOST_PARAMETERS = 32_767


def numbers_in(statement: Node) -> set[int]:
    names = {node["identifier"] for node in nodes(statement) if is_parameter(node)}
    if not all(name.isdecimal() and 0 < int(name) <= MOST_PARAMETERS for name in names):
        raise PgError("42P02", f"parameters are written $1, $2 and so on, up to ${MOST_PARAMETERS}")
    return set(map(int, names))


def types_of(
    con: duckdb.DuckDBPyConnection, statement: Node, declared: tuple[int, ...], checked_sql: Callable[[Node], str]
) -> list[PgType]:
    """Each parameter's type: as the client declared it, or a cast names it, or DuckDB infers it; otherwise text."""
    used = numbers_in(statement)
    types = _cast_types(statement) | {n: BY_OID[oid] for n, oid in enumerate(declared, 1) if oid in BY_OID}
    if unknown := used - types.keys():
        arrays = {_number(array_of_any(node) or {}) for node in nodes(statement)}
        scalar = with_casts(rewritten(statement, _any_as_comparison), {n: types[n] for n in types.keys() - arrays})
        inferred = _inferred(con, checked_sql(scalar))
        for number in unknown if not inferred and len(used) > 1 else ():  # DuckDB names all the types or none
            inferred |= _inferred(con, checked_sql(rewritten(scalar, partial(_only, number))))
        for number in unknown:
            kind = inferred.get(number, TEXT)
            types[number] = kind.array() if number in arrays and kind.category != "A" else kind
    return [types.get(number, TEXT) for number in range(1, max([len(declared), *used]) + 1)]


def with_casts(statement: Node, types: dict[int, PgType]) -> Node:
    """Values reach DuckDB as text. One that is not cast adapts to where it stands, as a quoted constant does."""
    casts = {number: f"$1::{kind.cast}" for number, kind in types.items() if kind.category != "S"}
    return rewritten(statement, lambda node: expression(casts[n], node) if (n := _number(node)) in casts else None)


def value_of(data: bytes | None, kind: PgType, binary: bool) -> Any:
    if data is None:
        return None
    try:
        value = decode_binary_param(kind.oid, data) if binary else decode_text_param(kind.oid, data.decode())
        return _for_duckdb(value, kind.name.removeprefix("_"), binary)
    except (ValueError, ArithmeticError, struct.error) as error:
        raise PgError("22P02", f"a parameter is no valid {kind.sql_name}: {error}") from None


def _for_duckdb(value: Any, type_name: str, binary: bool) -> Any:
    if isinstance(value, list):
        return [None if item is None else _for_duckdb(item, type_name, binary) for item in value]
    if type_name == "bytea" and value.startswith("\\x"):
        return bytes.fromhex(value[2:])
    return f"{value}+00" if type_name == "timestamptz" and binary else value


def _number(node: Node) -> int:
    return int(node["identifier"]) if is_parameter(node) else 0


def _cast_types(statement: Node) -> dict[int, PgType]:
    types = {}
    for node in nodes(statement):
        if node.get("class") == "CAST" and (number := _number(node["child"])):
            kind = node["type_expr"]
            is_list = kind["type_name"] == "list"
            item = BY_NAME.get((kind["children"][0] if is_list else kind)["type_name"].upper())
            types[number] = TEXT if item is None else item.array() if is_list else item
    return types


def _any_as_comparison(node: Node) -> Node | None:
    array = array_of_any(node)
    return expression("$1 = $2", node["child"], array) if array and is_parameter(array) else None


def _only(number: int, node: Node) -> Node | None:
    return expression("NULL") if _number(node) not in (0, number) else None


def _inferred(con: duckdb.DuckDBPyConnection, sql: str) -> dict[int, PgType]:
    ((plan,),) = con.execute("SELECT json_serialize_plan(?, optimize := false)", [sql]).fetchall()
    parameters = [node for node in nodes(json.loads(plan)) if node.get("expression_class") == "BOUND_PARAMETER"]
    return {int(node["identifier"]): _type_in_plan(node["return_type"]) for node in parameters}


def _type_in_plan(kind: Node) -> PgType:
    return (
        BY_NAME.get(kind["type_info"]["child_type"]["id"], TEXT).array()
        if kind["id"] == "LIST"
        else BY_NAME.get(kind["id"], TEXT)
    )
