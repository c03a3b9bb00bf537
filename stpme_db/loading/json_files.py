"""JSON lines, JSON arrays and GeoJSON. Every value is read as text, so that no type is guessed from the first rows."""

import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from duckdb import ConstantExpression, FunctionExpression, InvalidInputException

from stpme_db.job import Job
from stpme_db.loading.columns import candidates, words_of
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.sheets import FILE, TRAJ_NAMES, Sheet, column, with_fixes_unnested
from stpme_db.udfs.errors import UsageError

SAMPLE_RECORDS = 2000
LARGEST_DOCUMENT_BYTES = 1 << 30


def json_sheets(job: Job, files: list[str], _options: LoadOptions) -> Iterator[Sheet]:
    for by_line in (True, False):
        if group := [file for file in files if _has_a_record_a_line(file) == by_line]:
            try:
                yield _sheet(job, group, by_line)
            except InvalidInputException as error:
                raise UsageError(str(error).removeprefix("Invalid Input Error: ").splitlines()[0]) from None


def _sheet(job: Job, files: list[str], by_line: bool) -> Sheet:
    largest = 16 << 20 if by_line else LARGEST_DOCUMENT_BYTES
    rows = query(job, "trips/json_rows", files=files, by_line=by_line, largest=largest)
    outer = _paths(rows.select("json").limit(SAMPLE_RECORDS).fetchall())
    wrappers = [name for name, (_, nests) in outer.items() if nests and words_of(name) not in TRAJ_NAMES]
    paths = {name: path for name, (path, _) in outer.items()}
    if not wrappers or candidates("lon", list(outer)) or candidates("geometry", list(outer)):
        wrappers = []
    rows = rows.select(column(FILE), column("json"), _values(paths, wrappers[:1]).alias("outer"))
    columns = {name: _item("outer", i) for i, name in enumerate(paths) if name not in wrappers}
    if wrappers:  # such as GeoJSON's features
        items = FunctionExpression("json_extract", column("json"), ConstantExpression(paths[wrappers[0]] + "[*]"))
        rows = rows.select(column(FILE), column("outer"), FunctionExpression("unnest", items).alias("json"))
        inner = {name: path for name, (path, _) in _paths(rows.select("json").limit(SAMPLE_RECORDS).fetchall()).items()}
        rows = rows.select(column(FILE), column("outer"), column("json"), _values(inner, []).alias("inner"))
        of_all = candidates("object_id", list(columns)) + candidates("trip_id", list(columns))
        columns = {name: columns[name] for name in of_all if wrappers[0] != "features"}
        columns |= {name: _item("inner", i) for i, name in enumerate(inner)}
    return with_fixes_unnested(Sheet(files, rows, columns, broken=column("json").isnull()))


def _has_a_record_a_line(file: str) -> bool:
    with pa.input_stream(file) as stream:
        return re.search(rb"(?m)^\{.*\}\s*\n\{|\A\s*\Z", stream.read(1 << 20)) is not None


def _paths(records: list[tuple[str | None]]) -> dict[str, tuple[str, bool]]:
    """For each field that the records have, its JSON path, and whether it is a list of objects."""
    found: dict[str, tuple[str, bool]] = {}

    def visit(value: Any, keys: tuple[str, ...]) -> None:
        if isinstance(value, dict) and keys[-1:] != ("geometry",):
            for key, field in value.items():
                visit(field, (*keys, key))
        elif keys and value is not None:
            name = ".".join(keys).removeprefix("properties.")
            nests = isinstance(value, list) and any(isinstance(item, dict) for item in value[:1])
            path = "$" + "".join(f".{json.dumps(key, ensure_ascii=False)}" for key in keys)
            found[name] = path, nests or found.get(name, ("", False))[1]

    for (record,) in records:
        visit(json.loads(record or "null"), ())
    return found


def _values(paths: dict[str, str], skipped: list[str]) -> Any:
    wanted = [ConstantExpression("$.stpme" if name in skipped else path) for name, path in paths.items()]
    listed = FunctionExpression("list_value", *wanted or [ConstantExpression("$.stpme")])
    return FunctionExpression("json_extract_string", column("json"), listed)


def _item(values: str, i: int) -> Any:
    return FunctionExpression("list_extract", column(values), ConstantExpression(i + 1))
