"""From the paths that a user gave to sheets."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stpme_db.job import Job
from stpme_db.loading.csv_files import csv_sheets
from stpme_db.loading.gpx_files import gpx_sheets
from stpme_db.loading.json_files import json_sheets
from stpme_db.loading.options import PRESETS, LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.sheets import Sheet, typed_sheet
from stpme_db.names import format_of
from stpme_db.udfs.errors import UsageError

NOT_DATA = r"(?i)[._~].*|(readme|licen[cs]e)\b.*|labels\.txt"


def find_files(job: Job, source: str | list[str]) -> list[str]:
    """The files that paths, globs and folders name, each once. DuckDB lists them, so its access settings hold."""
    found: list[str] = []
    for given in [source] if isinstance(source, str) else source:
        path = Path(given).expanduser()
        pattern = glob.escape(str(path)) if path.exists() else str(path)
        files = [file for (file,) in job.run("trips/sheets/files", pattern=pattern + "/**" * path.is_dir()).fetchall()]
        if path.is_dir():
            files = [file for file in files if kind_of(file) and not re.fullmatch(NOT_DATA, Path(file).name)]
        if not files:
            what = "holds no CSV, Parquet, JSON or GPX file" if path.is_dir() else "matches no file"
            raise UsageError(f"{given} {what}")
        found += files
    return list(dict.fromkeys(map(os.path.abspath, found)))


def sheets_of(job: Job, files: list[str], options: LoadOptions) -> Iterator[Sheet]:
    kinds = defaultdict(list)
    for file in files:
        if not Path(file).stat().st_size:
            continue
        if not options.format and format_of(file) == "other":
            raise UsageError(f"{file} is not CSV, Parquet, JSON or GPX; unpack it, or save it as one of those")
        kinds["csv" if options.format in PRESETS else options.format or kind_of(file) or "csv"].append(file)
    readers = {"csv": csv_sheets, "parquet": _parquet_sheets, "json": json_sheets, "gpx": gpx_sheets}
    for kind, of_kind in kinds.items():
        yield from readers[kind](job, of_kind, options)


def objects_of(files: list[str], pattern: str | None) -> dict[str, str]:
    """The object that each file stands for: what the pattern finds, or as much of its path as tells it apart."""
    paths = {file: Path(file).as_posix() for file in files}
    parts = {file: re.sub(r"(?i)\.\w+(\.gz|\.zst)?$", "", path).split("/") for file, path in paths.items()}
    objects: dict[str, str] = {}
    if pattern:
        try:
            matches = {file: re.search(pattern, path) for file, path in paths.items()}
        except re.error as error:
            raise UsageError(f"object_pattern is not a regular expression: {error}") from None
        objects = {file: match[match.lastindex or 0] for file, match in matches.items() if match}
    for depth in range(1, max(map(len, parts.values())) + 1):
        names = {file: "/".join(parts[file][-depth:]) for file in files if file not in objects}
        uses = Counter(names.values())
        objects |= {file: name for file, name in names.items() if uses[name] == 1}
    return {file: objects.get(file, Path(file).name) for file in files}


def kind_of(file: str) -> str | None:
    """Which of the readers takes a file, if any does."""
    return None if format_of(file) == "other" else format_of(file)


def _parquet_sheets(job: Job, files: list[str], _options: LoadOptions) -> Iterator[Sheet]:
    alike = defaultdict(list)
    for file in files:
        try:
            alike[pq.read_schema(file).remove_metadata()].append(file)
        except (pa.ArrowInvalid, OSError) as error:
            raise UsageError(f"{file} cannot be read as Parquet: {error}") from None
    for group in alike.values():
        yield typed_sheet(group, query(job, "trips/sheets/parquet_rows", files=group))
