"""Rounding the values that are numeric in PostgreSQL but floats in DuckDB: quotients, averages and `extract`.

The two differ in two ways. A numeric rounds a half away from zero, and a float to the even number. And 0.3 / 0.1 is
exactly 3 as a numeric, but just under 3 as a float.
"""

from stpme_db.server.queries.dialect.schemas import is_shallow, pg_call
from stpme_db.server.queries.tree import (
    Node,
    call_of,
    expression,
    nodes,
    operands_of,
    renamed,
    rewritten,
    spelling,
    with_operands,
)

ARITHMETIC = ("+", "-", "*", "/", "//", "pg_difference")


def rounded_if_numeric(number: Node, digits: str, sql: bytes) -> Node:
    """The expression, rounded to `digits` decimals as a numeric if PostgreSQL would compute it as one."""
    terms = _terms(number, sql)
    if terms == [number] or not is_shallow(number):
        return number
    return pg_call("pg_round_numeric", number, expression(digits), call_of("row", expression("1"), *terms))


def with_keys_whole(select: Node) -> Node:
    """Under GROUP BY a / b, a query cannot name the terms a and b, so that quotient stays a float."""
    items = {str(place): item for place, item in enumerate(select["select_list"], 1)}
    keys = [items.get(key.get("literal", {}).get("text"), key) for key in select["group_expressions"]]
    calculated = [_bare(key) for key in keys if key.get("function_name") in ARITHMETIC]

    def unrounded(node: Node) -> Node | None:
        number = operands_of(node)[0] if node.get("function_name") == "pg_round_numeric" else None
        return number if number and any(part in calculated for part in nodes(_bare(number))) else None

    return rewritten(select, unrounded) if calculated else select


def _bare(number: Node) -> Node:
    """The expression without its alias and its position in the text, so that two mentions of it are equal."""
    return rewritten(number | {"alias": ""}, lambda node: node | {"query_location": 0, "query_location_length": 0})


def _terms(number: Node, sql: bytes) -> list[Node]:
    """The operands of a calculation, whose types decide whether PostgreSQL computes it as a float."""
    match number:
        case {"function_name": name} if name in ARITHMETIC:
            return [term for operand in operands_of(number) for term in _terms(operand, sql)]
        case {"function_name": "avg" | "sum", "arguments": [{"expression": operand}]}:
            return [with_operands(renamed(number, "min"), term) for term in _terms(operand, sql)]
        case {"function_name": "replace_type", "arguments": [{"expression": operand}, *_]}:  # around a summand
            return _terms(operand, sql)
        case {"child": {"function_name": "date_part"} as call} if spelling(call, sql).startswith("extract"):
            return []
    return [number]
