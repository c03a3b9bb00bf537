"""The columns of a result, and the SQL that brings each close to the format in which it is sent."""

from typing import NamedTuple

from stpme_db.server.types import PgType

# By type. In binary, PostgreSQL counts time from the year 2000.
AS_TEXT = dict.fromkeys(["text", "date", "time", "timestamptz", "uuid", "numeric"], "{0}::VARCHAR") | {
    "bool": "left({0}::VARCHAR, 1)",
    "bytea": r"'\x' || lower(hex({0}))",
    "interval": "replace({0}::VARCHAR, 'month', 'mon')",
    "json": "to_json({0})",
    "timestamp": "{0}::TIMESTAMP::VARCHAR",
}
MICROSECONDS = (
    "CASE {0} WHEN 'infinity' THEN 9223372036854775807 WHEN '-infinity' THEN -9223372036854775808 "
    "ELSE epoch_us({0}) - 946684800000000 END"
)
AS_BINARY = {name: AS_TEXT[name] for name in ("json", "numeric", "text")} | {
    "date": "CASE {0} WHEN 'infinity' THEN 2147483647 WHEN '-infinity' THEN -2147483648 ELSE {0} - DATE '2000-1-1' END",
    "interval": "[(60 * hour({0}) + minute({0})) * 60000000 + microsecond({0}), day({0}), 12 * year({0}) + month({0})]",
    "time": "epoch_us({0})",
    "timestamp": MICROSECONDS,
    "timestamptz": MICROSECONDS,
    "uuid": "{0}::BLOB",
}
# By DuckDB's type, in either format.
AS_EITHER = {"VARCHAR": "{0}", "HUGEINT": "{0}::BIGINT", "DECIMAL(38,12)": "stpme_pg.main.pg_text({0})"}


class Column(NamedTuple):
    name: str
    type: PgType
    duckdb_type: str

    def prepared(self, value: str, binary: bool) -> str:
        """The SQL for a value of the column, in the shape that `protocol.rows` expects."""
        if self.type.category == "A":
            item = Column(self.name, self.type.item(), self.duckdb_type.rpartition("[")[0]).prepared("item", binary)
            return f"list_transform({value}, lambda item: {item if binary else f'({item})::VARCHAR'})"
        by_format = (AS_BINARY if binary else AS_TEXT).get(self.type.name, "{0}")
        return AS_EITHER.get(self.duckdb_type, by_format).format(value)
