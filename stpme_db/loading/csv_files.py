"""Delimited text. The start of each file says how it is laid out; DuckDB then reads every value as text.

DuckDB's own detection is no use here: it takes a title for the header, and guesses types and the order of day and
month from the first rows.
"""

import csv
import io
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyRelation, FunctionExpression

from stpme_db.engine.job import Job
from stpme_db.loading.columns import candidates, column_named, listed, words_of
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.sheets import TRAJ_NAMES, Sheet, column, with_fixes_unnested
from stpme_db.udfs.errors import UsageError

HEAD_BYTES = 16 << 10
HEAD_ROWS = 60
FULL_HEADER = 4  # a score that ends the search: an id, a time and a position
OTHER_ENCODING = "{} is not {} text; set encoding := 'cp1252' if Excel saved it, or another such as 'latin-1' or 'gbk'"


class Layout(NamedTuple):
    delimiter: str
    skipped: int  # rows above the data
    names: tuple[str, ...]


def csv_sheets(job: Job, files: list[str], options: LoadOptions) -> Iterator[Sheet]:
    alike, by_first_line = defaultdict(list), dict[str, Layout]()
    for file in files:
        if head := _head(file, options.encoding):
            first_line = re.split(r"[\r\n]", head, maxsplit=1)[0]
            layout = by_first_line.get(first_line) or _layout(file, head, options)
            if layout.skipped == 1 and not first_line.count('"') % 2:
                by_first_line[first_line] = layout
            alike[layout].append(file)
    for layout, group in alike.items():
        if options.encoding == "utf-8":
            yield _sheet(job, group, group, layout, strict=True)
            continue
        with TemporaryDirectory() as folder:
            copies = [_in_utf8(file, options.encoding, Path(folder, str(i))) for i, file in enumerate(group)]
            yield _sheet(job, group, copies, layout, strict=True)


def _in_utf8(file: str, encoding: str, copy: Path) -> str:
    """DuckDB knows only three encodings, and Excel's is not among them."""
    try:
        with pa.transcoding_input_stream(pa.input_stream(file), encoding, "utf-8") as stream, copy.open("wb") as out:
            shutil.copyfileobj(stream, out)
    except UnicodeError:
        raise UsageError(OTHER_ENCODING.format(file, encoding)) from None
    return str(copy)


def _sheet(job: Job, files: list[str], in_utf8: list[str], layout: Layout, *, strict: bool) -> Sheet:
    """Only a strict reader notices a quote that is never closed, and only a lenient one gets past odd rows."""
    fields = [f"field_{i}" for i in range(len(layout.names) + 1)]
    rows = query(
        job,
        "trips/sheets/csv_rows",
        files=in_utf8,
        fields=dict.fromkeys(fields, "VARCHAR"),
        delimiter=layout.delimiter,
        skipped=layout.skipped,
        strict=strict,
    )
    if not strict:
        _refuse_open_quotes(job, files, rows, layout)
    columns = {name: column(field) for name, field in zip(layout.names, fields, strict=False)}
    surplus = FunctionExpression("stpme_has_text", column(fields[-1]))
    lenient = partial(_sheet, job, files, in_utf8, layout, strict=False) if strict else None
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
    except LookupError:
        raise UsageError(f"there is no encoding {encoding!r}; use a name such as 'cp1252' or 'utf-16'") from None
    if head[:200].count("\0") > len(head[:200]) // 4:
        raise UsageError(f"{file} is not {encoding} text; if it is UTF-16, set encoding := 'utf-16'")
    return head if head.strip() else ""


def _layout(file: str, head: str, options: LoadOptions) -> Layout:
    choices = [str(choice) for choice in (options.columns or {}).values() if choice != ""]
    positions = [int(choice) for choice in choices if choice.isdecimal()]
    if len(positions) > 2 and len(positions) == len(choices):
        return _layout_by_position(file, head, max(positions), options.skip_rows)
    named = [choice for choice in choices if not choice.isdecimal()]
    splits = sorted(
        (Layout(by, i + 1, tuple(names)) for by in ",;\t| " for i, names in _rows(head, by, options.skip_rows)),
        key=lambda split: split.skipped,
    )
    best, best_score = splits[0] if splits else Layout(",", 0, ()), 0.0
    for split in splits:
        if best_score < FULL_HEADER and (score := _header_score(split, named)) > best_score:
            best, best_score = split, score
    if best_score >= 1.5 or (len(best.names) > 2 and not any(map(_is_number, best.names))):
        return best._replace(names=_distinct(best.names))
    first = max((split.names for split in splits if split.skipped == options.skip_rows + 1), key=len, default=())
    raise UsageError(
        f"{file} has no header that names a time, a longitude and a latitude; it starts with {listed(first)}. Say "
        "which is which, by name or position: columns := {object_id: 1, ts: 2, lon: 3, lat: 4}. For a public data "
        "set, set format := 'tdrive', 'geolife' or 'cabspotting'"
    )


def _layout_by_position(file: str, head: str, needed: int, skipped: int) -> Layout:
    """The data starts at the first row with enough fields and a number in them, so a header is skipped too."""
    readings = {by: _rows(head, by, skipped) for by in ";\t|, " if by in head}
    for rows in zip(*readings.values(), strict=False):
        for delimiter, (row, fields) in zip(readings, rows, strict=True):
            if len(fields) >= needed and any(re.search(r"\d\d", field) for field in fields):
                widths = [len(fields), *(len(following) for _, following in islice(readings[delimiter], 2))]
                return Layout(delimiter, row, tuple(f"column {i + 1}" for i in range(max(widths))))
    if any(line.strip() for line in head.splitlines()[skipped + 1 :]):
        raise UsageError(f"{file} has no row of {needed} fields, which columns := or format := asks for")
    return Layout(",", skipped + 1, tuple(f"column {i + 1}" for i in range(needed)))


def _rows(head: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """The first rows, numbered as DuckDB counts them: a line break within quotes starts none."""
    rows = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=delimiter != " ")
    for i, fields in islice(enumerate(rows), skipped, skipped + HEAD_ROWS):
        yield i, [field.strip() for field in fields]


def _header_score(split: Layout, named: list[str]) -> float:
    """How many of the things that a header should name this row names. Spaces, which split titles too, count less."""
    names = split.names
    if len(names) < 2 or sum(map(_is_number, names)) > len(names) // 3:
        return 0
    usual = sum(bool(candidates(role, names)) for role in ("lon", "lat", "ts", "date", "object_id", "trip_id"))
    whole = bool(candidates("geometry", names)) or any(words_of(name) in TRAJ_NAMES for name in names)
    chosen = sum(column_named(choice, names) is not None for choice in named)
    return usual + 2 * whole + chosen - (split.delimiter == " ") / 2


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?\d[\d.,:/ T-]*Z?", text) is not None


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        name if name and name not in names[:i] else f"{name} (column {i + 1})".strip() for i, name in enumerate(names)
    )
