"""Where PostgreSQL's tables and functions are in DuckDB."""

from typing import Any

from stpme_db.server.database import CATALOG, Names
from stpme_db.server.queries.tree import Node, call_of

SCHEMAS = {"public": ("main",), "pg_catalog": (CATALOG, "main"), "information_schema": (CATALOG, "information")}
# The macros that look at their operands' types, and what each stands in for.
BY_TYPE = {"pg_difference": "$1 - $2", "pg_round_numeric": "$1", "pg_text": "$1::VARCHAR"}


def table_path(path: tuple[str, ...], names: Names) -> tuple[str, ...]:
    if path in names.tables:
        return path
    *_, schema, name = ("pg_catalog", *path)
    there = (*SCHEMAS.get(schema, (schema,)), name)
    return there if there in names.tables else path


def pg_call(name: str, *operands: Node) -> Node:
    """A call of a macro in sql/server/."""
    return call_of(f'{CATALOG}.main."{name}"', *operands)


def is_shallow(operand: Node) -> bool:
    """Whether one more macro of BY_TYPE may go around it. Each multiplies the time for planning."""
    return _depth(operand) < 3


def _depth(tree: Any) -> int:
    if not isinstance(tree, dict | list):
        return 0
    is_macro = isinstance(tree, dict) and tree.get("function_name") in BY_TYPE
    return is_macro + max(map(_depth, tree.values() if isinstance(tree, dict) else tree), default=0)
