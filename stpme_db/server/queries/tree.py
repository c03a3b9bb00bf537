"""Queries as DuckDB's own parser sees them.

sqlglot reads SQL a little differently, and a gate that did so could admit one query while DuckDB ran another.
"""

import json
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import duckdb
from pg_mimic.errors import PgError

from stpme_db.server.errors import NOT_SUPPORTED

Node = dict[str, Any]

READ_ONLY = "this server runs only queries that read; change the data with stpme load, stpme train or stpme sql"


def parse(con: duckdb.DuckDBPyConnection, sql: str) -> Node:
    """One SELECT statement."""
    ((text,),) = con.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    parsed = json.loads(text)
    if parsed["error"] and parsed["error_type"] == "parser":
        raise PgError("42601", parsed["error_message"])
    if parsed["error"] and parsed["error_type"] == "out of memory":
        raise MemoryError
    if parsed["error"]:
        raise PgError("25006", READ_ONLY)
    if len(parsed["statements"]) != 1:
        raise PgError(NOT_SUPPORTED, "send one statement at a time")
    return parsed["statements"][0]


def sql_of(con: duckdb.DuckDBPyConnection, statement: Node) -> str:
    return con.execute("SELECT json_deserialize_sql(?)", [json.dumps({"statements": [statement]})]).fetchall()[0][0]


def nodes(tree: Any) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        if isinstance(item := waiting.pop(), dict):
            yield item
            item = item.values()
        waiting += [child for child in item if child and isinstance(child, dict | list)]


def rewritten(tree: Any, rule: Callable[[Node], Node | None]) -> Any:
    """A copy in which `rule` has replaced nodes, from the leaves up. A replacement keeps the node's alias."""
    if isinstance(tree, list):
        return [rewritten(item, rule) for item in tree]
    if not isinstance(tree, dict):
        return tree
    node = {
        key: rewritten(item, rule) if item and isinstance(item, dict | list) else item for key, item in tree.items()
    }
    new = rule(node)
    return node if new is None else new | {"alias": node["alias"]} if node.get("alias") else new


def expression(template: str, *operands: Node) -> Node:
    """An expression written in SQL, with the operands in place of $1, $2 and so on."""
    return rewritten(
        _template(template),
        lambda node: operands[int(node["identifier"]) - 1] | {"alias": ""} if is_parameter(node) else None,
    )


def call_of(function: str, *operands: Node) -> Node:
    arguments = [{"name": "", "expression": operand | {"alias": ""}} for operand in operands]
    return _template(f"{function}()") | {"arguments": arguments}


def text(value: str) -> Node:
    return _template("''") | {"literal": {"kind": "STRING", "text": value}}


def text_of(node: Node) -> str | None:
    """The value of a string constant."""
    return node["literal"]["text"] if node.get("literal", {}).get("kind") == "STRING" else None


def spelling(node: Node, sql: bytes) -> str:
    """How the query wrote a node, in lower case."""
    start = node["query_location"]
    return sql[start : start + node["query_location_length"]].decode(errors="replace").lower()


def is_parameter(node: Node) -> bool:
    return node.get("class") == "PARAMETER"


def operands_of(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call["arguments"]]


def with_operands(call: Node, *operands: Node) -> Node:
    pairs = zip(call["arguments"], operands, strict=True)
    return call | {"arguments": [argument | {"expression": operand} for argument, operand in pairs]}


def array_of_any(node: Node) -> Node | None:
    """The array in `x = ANY(array)`, which DuckDB reads as `x = ANY(SELECT unnest(array))`."""
    match node:
        case {"subquery_type": "ANY", "subquery": {"node": {"select_list": [{"function_name": "unnest"} as call]}}}:
            return operands_of(call)[0] if call["arguments"] and not call["query_location_length"] else None
    return None


def path_of(node: Node) -> tuple[str, ...]:
    """The qualified name of a table, a function or a type. DuckDB ignores the case of ASCII letters."""
    return tuple(map(folded, node["qualified_name"]["path"]))


def folded(name: str) -> str:
    return name.encode().lower().decode()


def renamed(node: Node, *path: str) -> Node:
    """The same table, function or type under another name."""
    catalog, schema, name = ("", "", *path)[-3:]
    parts = {"catalog": catalog, "catalog_name": catalog, "schema": schema, "schema_name": schema}
    parts |= dict.fromkeys(["function_name", "table_name", "type_name"], name)
    return node | {key: parts[key] for key in parts.keys() & node.keys()} | {"qualified_name": {"path": list(path)}}


@lru_cache(1024)
def _template(sql: str) -> Node:
    with duckdb.cursor() as con:
        return parse(con, f"SELECT {sql}")["node"]["select_list"][0]
