"""From a client's query to SQL that DuckDB may run, with the types of its parameters and columns."""

from typing import NamedTuple

import duckdb

from stpme_db.server import gate, parameters
from stpme_db.server.database import Names
from stpme_db.server.dialect import translated
from stpme_db.server.rows import Column, prepared
from stpme_db.server.tree import Node, parse, sql_of
from stpme_db.server.types import PgType, pg_type

RECENT_SHAPES = 1000

_columns: dict[int, list[Column]] = {}


class Plan(NamedTuple):
    sql: str
    parameters: list[PgType]
    used: set[int]  # the numbers of the parameters that the query mentions
    columns: list[Column]

    def formatted_sql(self, binary: tuple[bool, ...]) -> str:
        """The query, with each column ready to be sent as text or in binary."""
        places = [f"#{number}" for number in range(1, len(self.columns) + 1)]
        values = list(map(prepared, self.columns, places, binary))
        return self.sql if values == places else f"SELECT {', '.join(values)} FROM ({self.sql}\n)"


def plan_of(con: duckdb.DuckDBPyConnection, names: Names, query: str, declared: tuple[int, ...]) -> Plan:
    original = parse(con, query)

    def checked_sql(statement: Node) -> str:
        sql = query if statement == original else sql_of(con, statement)
        gate.check(original if sql is query else parse(con, sql), names)
        return sql

    statement, types, used = translated(original, query, names), [], set()
    if declared or original["named_param_map"]:
        used, types = parameters.numbers_in(statement), parameters.types_of(con, statement, declared, checked_sql)
        statement = parameters.with_casts(statement, dict(enumerate(types, 1)))
    sql = checked_sql(statement)
    # Dashboards send one query again and again with other filters, and those cannot change its columns.
    shape = hash((names.era, repr(statement["node"] | {"where_clause": None})))
    if not (columns := _columns.get(shape)):
        result = con.sql(sql, params=dict.fromkeys(map(str, used)))  # bound, not run
        columns = [Column(n, pg_type(kind), str(kind)) for n, kind in zip(result.columns, result.types, strict=True)]
        if len(_columns) > RECENT_SHAPES:
            _columns.clear()
        _columns[shape] = columns
    return Plan(sql, types, used, columns)
