"""Naming the columns of a result as PostgreSQL does."""

import re

from stpme_db.engine.names import quoted
from stpme_db.server.queries.tree import Node, folded, spelling, text_of
from stpme_db.server.types import BY_NAME

KEYWORDS = {"CASE_EXPR": "case", "OPERATOR_COALESCE": "coalesce", "ARRAY_CONSTRUCTOR": "array", "EXISTS": "exists"}


def with_column_names(sql: bytes, node: Node) -> Node | None:
    if "select_list" not in node:
        return None
    return node | {"select_list": [item | {"alias": _alias(item, sql)} for item in node["select_list"]]}


def _alias(item: Node, sql: bytes) -> str:
    if alias := item["alias"]:
        return alias if alias == folded(alias) or quoted(alias).encode() in sql else folded(alias)
    if item["class"] in ("COLUMN_REF", "STAR"):
        return ""
    return _name(item, sql) or _type_name(item.get("type_expr")) or "?column?"


def _name(item: Node, sql: bytes) -> str | None:
    match item:
        case {"column_names": [*_, name]}:
            return folded(name) if quoted(name).encode() not in sql else name
        case {"function_name": "timezone" as name}:
            return name
        case {"function_name": _}:  # as written: DuckDB's parser renames some, and makes some of operators
            call = re.match(r'(?:\w+\.)?"?(\w+)"?\s*\(', spelling(item, sql))
            return call[1] if call and not item.get("is_operator") else None
        case {"class": "CAST", "child": inner} | {"type": "ARRAY_EXTRACT", "children": [inner, _]}:
            return _name(inner, sql)
        case {"type": "STRUCT_EXTRACT", "children": [_, field]}:
            return text_of(field)
        case {"subquery_type": "SCALAR", "subquery": {"node": {"select_list": [inner]}}}:
            return inner["alias"] or _name(inner, sql)
    return KEYWORDS.get(item.get("subquery_type") or item["type"])


def _type_name(kind: Node | None) -> str | None:
    if kind is None:
        return None
    name = (kind["children"][0] if kind["type_name"] == "list" else kind)["type_name"]
    return BY_NAME[name.upper()].name if name.upper() in BY_NAME else folded(name)
