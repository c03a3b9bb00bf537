"""Delimited text. The start of each file says how it is laid out; DuckDB then reads every value as text.

DuckDB's own detection is no use here: it takes a title for the header, and guesses types and the order of day and
month from the first rows.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyRelation, FunctionExpression

from stpme_db.job import Job
from stpme_db.loading.columns import candidates, column_named, listed, words_of
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.sheets import TRAJ_NAMES, Sheet, column, with_fixes_unnested
from stpme_db.udfs.errors import UsageError

DELIMITERS = ",;\t| "
HEAD_BYTES = 16 << 10
HEAD_LINES = 60


class Layout(NamedTuple):
    delimiter: str
    skipped: int  # lines above the data
    names: tuple[str, ...]


def csv_sheets(job: Job, files: list[str], options: LoadOptions) -> Iterator[Sheet]:
    alike, by_first_line = defaultdict(list), dict[str, Layout]()
    for file in files:
        if head := _head(file, options.encoding):
            first_line = re.split(r"[\r\n]", head, maxsplit=1)[0]
            layout = by_first_line.get(first_line) or _layout(file, head, options)
            if layout.skipped == 1:
                by_first_line[first_line] = layout
            alike[layout].append(file)
    for layout, group in alike.items():
        yield _sheet(job, group, layout, options.encoding, strict=True)


def _sheet(job: Job, files: list[str], layout: Layout, encoding: str, *, strict: bool) -> Sheet:
    """Only a strict reader notices a quote that is never closed, and only a lenient one gets past odd rows."""
    fields = [f"field_{i}" for i in range(len(layout.names) + 1)]
    rows = query(
        job,
        "trips/sheets/csv_rows",
        files=files,
        fields=dict.fromkeys(fields, "VARCHAR"),
        delimiter=layout.delimiter,
        skipped=layout.skipped,
        encoding=encoding,
        strict=strict,
    )
    if not strict:
        _refuse_open_quotes(job, files, rows, layout)
    columns = {name: column(field) for name, field in zip(layout.names, fields, strict=False)}
    surplus = FunctionExpression("stpme_has_text", column(fields[-1]))
    lenient = partial(_sheet, job, files, layout, encoding, strict=False) if strict else None
    return with_fixes_unnested(Sheet(files, rows, columns, surplus, lenient=lenient))


def _refuse_open_quotes(job: Job, files: list[str], rows: DuckDBPyRelation, layout: Layout) -> None:
    job.con.register("csv_rows", rows)
    found = job.run("trips/sheets/open_quotes", delimiter=layout.delimiter, fields=len(layout.names)).fetchall()
    for file, text in found:
        raise UsageError(f'{files[file]} has a quote that is not closed on its line, at "{text}; close or remove it')


def _head(file: str, encoding: str) -> str:
    """The start of a file, or nothing if the file is blank."""
    try:
        with pa.input_stream(file) as stream:
            head = stream.read(HEAD_BYTES).decode(encoding, errors="replace").removeprefix("\ufeff")
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error}") from None
    if head[:200].count("\0") > len(head[:200]) // 4:
        raise UsageError(f"{file} is not {encoding} text; if it is UTF-16, set encoding := 'utf-16'")
    return head if head.strip() else ""


def _layout(file: str, head: str, options: LoadOptions) -> Layout:
    lines = re.split(r"\r\n|\r|\n", head, maxsplit=HEAD_LINES + options.skip_rows)[: HEAD_LINES + options.skip_rows]
    choices = [str(choice) for choice in (options.columns or {}).values() if choice != ""]
    positions = [int(choice) for choice in choices if choice.isdecimal()]
    if len(positions) > 2 and len(positions) == len(choices):
        return _layout_by_position(file, lines, max(positions), options.skip_rows)
    named = [choice for choice in choices if not choice.isdecimal()]
    splits = [(i, by, _split(lines[i], by)) for i, by in product(range(options.skip_rows, len(lines)), DELIMITERS)]
    scores = [_header_score(names, named) - (by == " ") / 2 if len(names) > 1 else 0 for _, by, names in splits]
    line, delimiter, names = splits[scores.index(max(scores))] if splits else (0, ",", [])
    if max(scores, default=0) >= 1.5 or (len(names) > 2 and not any(map(_is_number, names))):
        return Layout(delimiter, line + 1, _distinct(names))
    first = max((names for i, _, names in splits if i == options.skip_rows), key=len, default=[])
    raise UsageError(
        f"{file} has no header that names a time, a longitude and a latitude; it starts with {listed(first)}. Say "
        "which is which, by name or position: columns := {object_id: 1, ts: 2, lon: 3, lat: 4}. For a public data "
        "set, set format := 'tdrive', 'geolife' or 'cabspotting'"
    )


def _layout_by_position(file: str, lines: list[str], needed: int, skipped: int) -> Layout:
    """The data starts at the first line with enough fields and a number in them, so a header is skipped too."""
    for line, delimiter in product(range(skipped, len(lines)), ";\t|, "):
        fields = _split(lines[line], delimiter)
        if len(fields) >= needed and any(re.search(r"\d\d", field) for field in fields):
            following = (len(_split(text, delimiter)) for text in lines[line + 1 : line + 3])
            return Layout(delimiter, line, tuple(f"column {i + 1}" for i in range(max([len(fields), *following]))))
    if any(text.strip() for text in lines[skipped + 1 :]):
        raise UsageError(f"{file} has no row of {needed} fields, which columns := or format := asks for")
    return Layout(",", len(lines), tuple(f"column {i + 1}" for i in range(needed)))


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter not in line:
        return [line]
    return [field.strip() for field in next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "))]


def _header_score(names: list[str], named: list[str]) -> int:
    """How many of the things that a header should name this line names."""
    if sum(map(_is_number, names)) > len(names) // 3:
        return 0
    usual = sum(bool(candidates(role, names)) for role in ("lon", "lat", "ts", "date", "object_id", "trip_id"))
    whole = bool(candidates("geometry", names)) or any(words_of(name) in TRAJ_NAMES for name in names)
    return usual + 2 * whole + sum(column_named(choice, names) is not None for choice in named)


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?\d[\d.,:/ T-]*Z?", text) is not None


def _distinct(names: list[str]) -> tuple[str, ...]:
    return tuple(
        name if name and name not in names[:i] else f"{name} (column {i + 1})".strip() for i, name in enumerate(names)
    )
