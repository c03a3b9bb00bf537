"""Rows with named columns, whatever they were read from."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import duckdb
from duckdb import ConstantExpression, Expression, FunctionExpression, SQLExpression
from duckdb.sqltypes import DuckDBPyType

from stpme_db.engine.names import quoted
from stpme_db.loading.columns import candidates, words_of

FILE = "stpme_file"  # the column that says which of a sheet's files a row is from, counting from 0
TRAJ_NAMES = (" traj ", " trajectory ")


class Sheet(NamedTuple):
    """The rows of a table, or of files that are laid out alike."""

    files: list[str]  # or the table's name
    rows: duckdb.DuckDBPyRelation
    columns: dict[str, Expression]  # under the names that the user knows
    broken: Expression = ConstantExpression(False)  # whether a row could not be split into those columns
    row_key: Expression | None = None  # if each of the user's rows was a trip, what tells those rows apart
    is_track: bool = False  # whether the trip ids are recordings, which may hold several trips
    why_utc: str | None = None  # if the format says that times with no zone are in UTC
    lenient: "Callable[[], Sheet] | None" = None  # a slower way to read the files, should this one fail


def column(name: str) -> Expression:
    return SQLExpression(quoted(name))


def typed_sheet(files: list[str], rows: duckdb.DuckDBPyRelation) -> Sheet:
    """A table or a Parquet file. The fields of a struct count as columns."""
    columns: dict[str, Expression] = {}
    for name, kind in zip(rows.columns, rows.types, strict=True):
        columns |= _fields(name, column(name), kind)
    del columns[FILE]
    return with_fixes_unnested(Sheet(files, rows, columns))


def with_fixes_unnested(sheet: Sheet) -> Sheet:
    """If there is a column traj, a row for each of its fixes, and a blank one where it has none."""
    name = next((name for name in sheet.columns if words_of(name) in TRAJ_NAMES), None)
    if name is None:
        return sheet
    traj = sheet.columns[name]
    kind = sheet.rows.select(traj).types[0]
    if kind.id == "varchar":
        traj = FunctionExpression("stpme_traj_of_text", traj)
    elif kind.id != "list" or kind.child.id != "struct":
        return sheet
    key = FunctionExpression("stpme_digest", sheet.columns[name]).alias("stpme_row")
    fix = FunctionExpression("unnest", FunctionExpression("stpme_never_empty", traj)).alias("stpme_fix")
    # In one SELECT, the key would be computed again for each fix.
    rows = sheet.rows.select(duckdb.StarExpression(), key).select(duckdb.StarExpression(), fix)
    others = {other: value for other, value in sheet.columns.items() if other != name}
    fields = dict(_fields(name, column("stpme_fix"), rows.types[-1]))
    return sheet._replace(rows=rows, columns=others | fields, row_key=column("stpme_row"))


def _fields(name: str, value: Expression, kind: DuckDBPyType) -> Iterator[tuple[str, Expression]]:
    if kind.id == "blob" and candidates("geometry", [name]):
        value = FunctionExpression("ST_GeomFromWKB", value)
    if kind.id != "struct":
        yield name, value
        return
    for field, field_kind in kind.children:
        assert isinstance(field_kind, DuckDBPyType)
        part = FunctionExpression("struct_extract", value, ConstantExpression(field))
        yield from _fields(f"{name}.{field}", part, field_kind)
