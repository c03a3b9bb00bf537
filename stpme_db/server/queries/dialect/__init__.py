"""Making a query mean in DuckDB what it means in PostgreSQL.

Each rule gets a node whose children are already translated, and returns its replacement or None. A rule sees no
types, so what depends on one is a macro in sql/server/functions.sql.

This is not a full emulation. Add a rule or a macro only if a real client or BI tool needs it, and then put that tool's
query in the tests, or if docs/server.md promises it. A function that DuckDB lacks is otherwise left to give an error.
"""

import re
from functools import partial

from pg_mimic.errors import PgError

from stpme_db.server.database import Names
from stpme_db.server.errors import NOT_SUPPORTED
from stpme_db.server.queries.dialect.calls import translated_call
from stpme_db.server.queries.dialect.casts import translated_cast, translated_type
from stpme_db.server.queries.dialect.clauses import translated_clause
from stpme_db.server.queries.dialect.column_names import with_column_names
from stpme_db.server.queries.dialect.operators import translated_any, translated_operator
from stpme_db.server.queries.dialect.schemas import SCHEMAS, pg_call
from stpme_db.server.queries.tree import Node, array_of_any, renamed, rewritten, spelling

KEYWORDS = dict.fromkeys(["current_user", "current_role", "session_user", "user"], "current_user")
KEYWORDS["current_schema"] = "current_schema"


def translated(statement: Node, sql: str, names: Names) -> Node:
    source = sql.encode()
    named = rewritten(statement, partial(with_column_names, source))
    return rewritten(
        named, lambda node: _expression(node, source, names) if "class" in node else translated_clause(node, names)
    )


def _expression(node: Node, sql: bytes, names: Names) -> Node | None:
    match node:
        case {"class": "FUNCTION" | "WINDOW"}:
            call = renamed(node, node["function_name"]) if node["schema"] in SCHEMAS else node
            return translated_operator(call, sql) or translated_call(call, sql, names)
        case {"class": "CAST"}:
            return translated_cast(node, sql)
        case {"class": "TYPE"}:
            return translated_type(node, sql)
        case {"class": "SUBQUERY"} if array := array_of_any(node):
            return translated_any(node, array)
        case {"class": "COLUMN_REF", "column_names": [_]} if keyword := KEYWORDS.get(spelling(node, sql)):
            return pg_call(keyword) | {"alias": spelling(node, sql)}
        case {"class": "COLUMN_REF", "column_names": [schema, table, column]} if schema in SCHEMAS:
            return node | {"column_names": [table, column]}
        case {"class": "COLLATE", "collation": "pg_catalog.default" | "default" | "C" | "pg_catalog.C"}:
            return node["child"]
        case {"class": "CONSTANT"} if re.match(r"(?s)e'(?:[^\\]|\\[^u])*+\\u", spelling(node, sql)):
            raise PgError(NOT_SUPPORTED, r"the escape \u is not supported; write the character itself")
    return None
