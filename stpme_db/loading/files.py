"""From the paths that a user gave to sheets."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from stpme_db.engine.job import Job
from stpme_db.engine.names import format_of
from stpme_db.loading.csv_files import csv_sheets
from stpme_db.loading.gpx_files import gpx_sheets
from stpme_db.loading.json_files import json_sheets
from stpme_db.loading.options import PRESETS, LoadOptions
from stpme_db.loading.parquet_files import parquet_sheets
from stpme_db.loading.sheets import Sheet
from stpme_db.udfs.errors import UsageError

READERS = {"csv": csv_sheets, "parquet": parquet_sheets, "json": json_sheets, "gpx": gpx_sheets}
NOT_DATA = re.compile(r"(?i)(^|[/\\])(\.|__MACOSX|_delta_log|([_~]|(readme|licen[cs]e)\b|labels\.txt)[^/\\]*$)")


def find_files(job: Job, source: str | list[str], skipped: list[str] | None = None) -> list[str]:
    """The files that paths, globs and folders name, each once. DuckDB lists them, so its access settings hold.

    A folder's files that no reader takes are added to `skipped`.
    """
    found: list[str] = []
    for given in [source] if isinstance(source, str) else source:
        path = Path(given).expanduser()
        pattern = glob.escape(str(path)) if path.exists() else str(path)
        files = [
            file for (file,) in job.run("trips/sheets/files", pattern=pattern + "/**/*" * path.is_dir()).fetchall()
        ]
        if path.is_dir():
            listed = [file for file in files if not NOT_DATA.search(file.removeprefix(str(path)))]
            files = list(filter(kind_of, listed))
            if skipped is not None:
                skipped += sorted(set(listed) - set(files))
        else:
            files = [file for file in files if not NOT_DATA.search(Path(file).name)] or files
        if not files:
            what = "holds no CSV, Parquet, JSON or GPX file" if path.is_dir() else "matches no file, folder or table"
            raise UsageError(f"{given.removeprefix('./')} {what}")
        found += files
    return list(dict.fromkeys(map(os.path.abspath, found)))


def kind_of(file: str) -> str | None:
    """Which of the readers takes a file, if any does."""
    return kind if (kind := format_of(file)) in READERS else None


def sheets_of(job: Job, files: list[str], options: LoadOptions) -> Iterator[Sheet]:
    kinds = defaultdict(list)
    for file in files:
        if Path(file).stat().st_size:
            kinds["csv" if options.format in PRESETS else options.format or format_of(file) or "csv"].append(file)
    for file in kinds.get("other", []):
        raise UsageError(f"{file} is not CSV, Parquet, JSON or GPX; unpack it, or save it as one of those")
    for kind, of_kind in kinds.items():
        yield from READERS[kind](job, of_kind, options)
