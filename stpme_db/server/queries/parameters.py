"""The types of a query's $1, $2 and so on."""

import json
import re
from collections.abc import Callable
from functools import partial

import duckdb
from pg_mimic.errors import PgError

from stpme_db.server.database import Names
from stpme_db.server.queries.dialect.schemas import BY_TYPE
from stpme_db.server.queries.tree import Node, array_of_any, expression, is_parameter, nodes, operands_of, rewritten
from stpme_db.server.types import BY_NAME, BY_OID, TEXT, PgType

MOST_PARAMETERS = 32_767
QUOTED_OR_JSON_OPERAND = re.compile(r"""'[^']*'|"[^"]*"|\b(?P<function>\w++)\(\s*'(?P<json>\[[^']*)'(?=[,)]|::json)""")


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
        scalar = with_casts(rewritten(statement, _simplified), {n: types[n] for n in types.keys() - arrays})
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


def without_trajectories(query: str, names: Names) -> tuple[str, dict[str, str]]:
    """The query with a parameter for each trajectory written as JSON, and their values, so that one plan serves all."""
    numbers: dict[str, str] = {}

    def replacement(match: re.Match[str]) -> str:
        macro = names.macros.get((match["function"] or "").lower())
        if not macro or macro.first_parameter != "traj":
            return match[0]
        return f"{match['function']}(${numbers.setdefault(match['json'], str(len(numbers) + 1))}"

    if "'[" in query and not any(mark in query for mark in ("$", "?", "\\", "--", "/*")):
        query = QUOTED_OR_JSON_OPERAND.sub(replacement, query)
    return query, {number: value for value, number in numbers.items()}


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


def _simplified(node: Node) -> Node | None:
    """The node, rewritten so that DuckDB can infer the types of its parameters."""
    if plain := BY_TYPE.get(node.get("function_name", "")):
        return expression(plain, *operands_of(node))
    array = array_of_any(node)
    return expression("$1 = $2", node["child"], array) if array and is_parameter(array) else None


def _only(number: int, node: Node) -> Node | None:
    return expression("NULL") if _number(node) not in (0, number) else None


def _inferred(con: duckdb.DuckDBPyConnection, sql: str) -> dict[int, PgType]:
    ((plan,),) = con.execute("SELECT json_serialize_plan(?, optimize := false)", [sql]).fetchall()
    parameters = [node for node in nodes(json.loads(plan)) if node.get("expression_class") == "BOUND_PARAMETER"]
    return {int(node["identifier"]): _type_in_plan(node["return_type"]) for node in parameters}


def _type_in_plan(kind: Node) -> PgType:
    if kind["id"] == "LIST":
        return BY_NAME.get(kind["type_info"]["child_type"]["id"], TEXT).array()
    return BY_NAME.get(kind["id"], TEXT)
