"""From the paths that a user gave to sheets."""

import glob
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from stpme_db.job import Job
from stpme_db.loading.columns import candidates
from stpme_db.loading.csv_files import csv_sheets
from stpme_db.loading.gpx_files import gpx_sheets
from stpme_db.loading.json_files import json_sheets
from stpme_db.loading.options import PRESETS, LoadOptions
from stpme_db.loading.parquet_files import parquet_sheets
from stpme_db.loading.sheets import Sheet
from stpme_db.names import format_of
from stpme_db.udfs.errors import UsageError

READERS = {"csv": csv_sheets, "parquet": parquet_sheets, "json": json_sheets, "gpx": gpx_sheets}
DAY_OR_PART = re.compile(r"(?i)(19|20)\d\d([-_.]?)[01]\d\2[0-3]\d(?!\d)|(?<![a-z])(part|day)[-_. ]?\d[^/]*|data_\d+$")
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


def objects_of(files: list[str], pattern: str | None) -> dict[str, str]:
    """The object that each file stands for: one that its path names, or as much of the path as tells it apart."""
    paths = {file: Path(file).as_posix() for file in files}
    parts = {file: re.sub(r"(?i)\.\w+(\.gz|\.zst)?$", "", path).split("/") for file, path in paths.items()}
    objects = {file: name for file, path in paths.items() if (name := _object_in(path, pattern))}
    for depth in range(1, max(map(len, parts.values())) + 1):
        names = {file: "/".join(parts[file][-depth:]) for file in files if file not in objects}
        uses = Counter(names.values())
        objects |= {file: name for file, name in names.items() if uses[name] == 1}
    return {file: objects.get(file) or Path(file).name for file in files}


def without_day_or_part(name: str, file: str) -> str:
    """The object of a file with trip ids, whose trips may go on in the next day's file or the next part."""
    return DAY_OR_PART.sub("", name).strip("/_-. ") or Path(file).parent.name or name


def _object_in(path: str, pattern: str | None) -> str | None:
    """What the pattern finds, or else the value of a folder such as vehicle_id=7."""
    if not pattern:
        partitions = dict(re.findall(r"(?<=/)([^/=]+)=([^/]+)(?=/)", path))
        return next((unquote(partitions[key]) for key in candidates("object_id", list(partitions))), None)
    try:
        match = re.search(pattern, path)
    except re.error as error:
        raise UsageError(f"object_pattern is not a regular expression: {error}") from None
    return match[match.lastindex or 0] if match else None
