"""The module-level names that PEP 249 asks for. The exceptions and type objects are DuckDB's own."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time

import duckdb

from stpme_db.udfs.errors import UsageError

apilevel = "2.0"
threadsafety = 2  # threads may share a connection, each with cursors of its own
paramstyle = "qmark"

Warning = duckdb.Warning
Error = duckdb.Error
DatabaseError = duckdb.DatabaseError
DataError = duckdb.DataError
IntegrityError = duckdb.IntegrityError
InternalError = duckdb.InternalError
NotSupportedError = duckdb.NotSupportedError
OperationalError = duckdb.OperationalError
ProgrammingError = duckdb.ProgrammingError


class InterfaceError(duckdb.Error):
    """A closed connection or cursor was used."""


BINARY, DATETIME, NUMBER, STRING = duckdb.BINARY, duckdb.DATETIME, duckdb.NUMBER, duckdb.STRING
ROWID = duckdb.ROWID

Binary, Date, Time, Timestamp = bytes, date, time, datetime
DateFromTicks, TimestampFromTicks = date.fromtimestamp, datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> time:  # noqa: N802
    return datetime.fromtimestamp(ticks).time()


@contextmanager
def plain_errors() -> Iterator[None]:
    """DuckDB wraps whatever a UDF raises in one kind of error. Raise it again as what it was."""
    try:
        yield
    except duckdb.InvalidInputException as error:
        *_, (kind, message) = [("", ""), *re.findall(r"(?s)executing the UDF: (?=(\w+):? ?(.*))", str(error))]
        if (kind, message) == ("RuntimeError", "Query interrupted"):  # Ctrl-C during a query of a procedure's own
            raise KeyboardInterrupt from None
        original = {"UsageError": UsageError, "KeyboardInterrupt": KeyboardInterrupt}.get(kind)
        if original := original or getattr(duckdb, kind, None):
            raise original(message) from None
        raise
