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
from stpme_db.engine.steps import SqlFile
from stpme_db.loading.columns import candidates, column_named, listed, words_of
from stpme_db.loading.layouts import TRAJ_NAMES, SourceLayout, column, scan_files, with_fixes_unnested, wrong_encoding
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.readers import Reader
from stpme_db.udfs.errors import UsageError

CSV = SqlFile("trips/readers/csv")
HEAD_BYTES = 16 << 10
HEAD_ROWS = 60
FULL_HEADER = 4  # a score that ends the search: an id, a time and a position


class Dialect(NamedTuple):
    """How a file is split into rows and fields."""

    delimiter: str
    skipped: int  # rows above the data
    names: tuple[str, ...]


def read_csv(job: Job, files: list[str], options: LoadOptions) -> Iterator[SourceLayout]:
    alike, by_first_line = defaultdict(list), dict[str, Dialect]()
    for file in files:
        if head := _head(file, options.encoding):
            first_line = re.split(r"[\r\n]", head, maxsplit=1)[0]
            dialect = by_first_line.get(first_line) or _dialect(file, head, options)
            if dialect.skipped == 1 and not first_line.count('"') % 2:
                by_first_line[first_line] = dialect
            alike[dialect].append(file)
    for dialect, group in alike.items():
        if options.encoding == "utf-8":
            yield _layout(job, group, group, dialect, strict=True)
            continue
        with TemporaryDirectory() as folder:
            copies = [_in_utf8(file, options.encoding, Path(folder, str(i))) for i, file in enumerate(group)]
            yield _layout(job, group, copies, dialect, strict=True)


def _in_utf8(file: str, encoding: str, copy: Path) -> str:
    """Make a copy in UTF-8. DuckDB reads only three encodings, and Excel's is not among them."""
    try:
        with pa.transcoding_input_stream(pa.input_stream(file), encoding, "utf-8") as stream, copy.open("wb") as out:
            shutil.copyfileobj(stream, out)
    except UnicodeError:
        raise wrong_encoding(file, encoding) from None
    return str(copy)


def _layout(job: Job, files: list[str], in_utf8: list[str], dialect: Dialect, *, strict: bool) -> SourceLayout:
    """Strict mode is tried first, since it is parallel and notices a quote that is never closed.

    It fails on rows with too many fields, and then the lenient mode is the fallback.
    """
    fields = [f"field_{i}" for i in range(len(dialect.names) + 1)]
    rows = scan_files(
        job,
        CSV.csv_rows,
        in_utf8,
        fields=dict.fromkeys(fields, "VARCHAR"),
        delimiter=dialect.delimiter,
        skipped=dialect.skipped,
        strict=strict,
    )
    if not strict:
        _refuse_open_quotes(job, files, rows, dialect)
    columns = {name: column(field) for name, field in zip(dialect.names, fields, strict=False)}
    surplus = FunctionExpression("stpme_has_text", column(fields[-1]))
    fallback = partial(_layout, job, files, in_utf8, dialect, strict=False) if strict else None
    return with_fixes_unnested(SourceLayout(files, rows, columns, surplus, fallback=fallback))


def _refuse_open_quotes(job: Job, files: list[str], rows: DuckDBPyRelation, dialect: Dialect) -> None:
    found = job.rows(
        CSV.open_quotes, csv_rows=job.view_of(rows), delimiter=dialect.delimiter, fields=len(dialect.names)
    )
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


def _dialect(file: str, head: str, options: LoadOptions) -> Dialect:
    choices = [str(choice) for choice in (options.columns or {}).values() if choice != ""]
    positions = [int(choice) for choice in choices if choice.isdecimal()]
    if len(positions) > 2 and len(positions) == len(choices):
        return _dialect_by_position(file, head, max(positions), options.skip_rows)
    named = [choice for choice in choices if not choice.isdecimal()]
    splits = sorted(
        (Dialect(by, i + 1, tuple(names)) for by in ",;\t| " for i, names in _rows(head, by, options.skip_rows)),
        key=lambda split: split.skipped,
    )
    best, best_score = splits[0] if splits else Dialect(",", 0, ()), 0.0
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


def _dialect_by_position(file: str, head: str, needed: int, skipped: int) -> Dialect:
    """The data starts at the first row with enough fields and a number in them, so a header is skipped too."""
    readings = {by: _rows(head, by, skipped) for by in ";\t|, " if by in head}
    for rows in zip(*readings.values(), strict=False):
        for delimiter, (row, fields) in zip(readings, rows, strict=True):
            if len(fields) >= needed and any(re.search(r"\d\d", field) for field in fields):
                widths = [len(fields), *(len(following) for _, following in islice(readings[delimiter], 2))]
                return Dialect(delimiter, row, tuple(f"column {i + 1}" for i in range(max(widths))))
    if any(line.strip() for line in head.splitlines()[skipped + 1 :]):
        raise UsageError(f"{file} has no row of {needed} fields, which columns := or format := asks for")
    return Dialect(",", skipped + 1, tuple(f"column {i + 1}" for i in range(needed)))


def _rows(head: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """The first rows, numbered as DuckDB counts them: a line break within quotes starts none."""
    rows = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter, skipinitialspace=delimiter != " ")
    for i, fields in islice(enumerate(rows), skipped, skipped + HEAD_ROWS):
        yield i, [field.strip() for field in fields]


def _header_score(split: Dialect, named: list[str]) -> float:
    """How much a row looks like a header: a point for each column that a load needs.

    Splitting at spaces costs half a point, since that also turns a title into words such as "time" and "vehicle".
    """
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


READER = Reader("CSV", ("csv", "tsv", "tab", "txt", "log", "dat", "plt"), read_csv)
