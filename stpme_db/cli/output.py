"""A command's result: a table on a terminal, CSV in a pipe, or a file."""

import glob
import os
import shutil
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:  # `stpme --help` imports this module
    from duckdb import DuckDBPyRelation

ENDINGS = (".csv", ".tsv", ".csv.gz", ".parquet", ".geoparquet", ".geojson")


def check_output(path: Path, endings: tuple[str, ...], arguments: Collection[object]) -> None:
    """Refuse, before the work is done, a file that cannot be written or that the command's arguments would read."""
    if not path.name.lower().endswith(endings):
        raise click.BadParameter(f"the file must end in {', '.join(endings[:-1])} or {endings[-1]}", param_hint="-o")
    if not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}", param_hint="-o")
    sources = [os.fspath(value) for given in arguments if isinstance(given, tuple) for value in given]
    sources += [os.fspath(given) for given in arguments if isinstance(given, Path)]
    if path.exists() and any(_reads(source, path.resolve()) for source in sources):
        raise click.BadParameter(f"that would overwrite {path}, which the command reads", param_hint="-o")


def _reads(source: str, file: Path) -> bool:
    """Whether a source, which is a file, a folder or a glob, includes this file."""
    matches = [source, *glob.glob(source, recursive=True)]  # noqa: PTH207
    return any(file.is_relative_to(Path(match).resolve()) for match in matches)


def emit(result: "DuckDBPyRelation", output: Path | None = None, *, mapped: bool = False) -> None:
    """If the result is `mapped`, a .parquet file is GeoParquet too."""
    from stpme_db.cli import exports

    if output:
        writers: dict[str, Callable[[DuckDBPyRelation, Path], None]] = {
            ".parquet": exports.write_geoparquet if mapped else exports.write_parquet,
            ".geoparquet": exports.write_geoparquet,
            ".geojson": exports.write_geojson,
        }
        writers.get(output.suffix.lower(), exports.write_csv)(result, output.absolute())
    elif sys.stdout.isatty():
        _show(result)
    else:
        with TemporaryDirectory() as folder:
            exports.write_csv(result, Path(folder, "rows.csv"))
            with Path(folder, "rows.csv").open("rb") as rows:
                shutil.copyfileobj(rows, sys.stdout.buffer)


def _show(result: "DuckDBPyRelation") -> None:
    """The note on a load is too long for a cell, so it goes below the table."""
    if result.columns != ["outcome", "fixes", "note"]:
        result.show(max_rows=40)
        return
    result.select("outcome", "fixes").show()
    for (note,) in result.filter("note IS NOT NULL").select("note").fetchall():
        click.echo(note.replace("; ", "\n"))
