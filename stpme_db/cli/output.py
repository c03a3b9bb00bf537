"""A command's result: a table on a terminal, CSV in a pipe, or a file."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:  # `stpme --help` imports this module
    from duckdb import DuckDBPyRelation

ENDINGS = (".csv", ".tsv", ".csv.gz", ".parquet", ".geoparquet", ".geojson")


def checked(_context: click.Context | None, _option: click.Parameter | None, path: Path | None) -> Path | None:
    """The callback of --output, which refuses a file that cannot be written before the work is done."""
    if path and not path.name.lower().endswith(ENDINGS):
        raise click.BadParameter(f"the file must end in {', '.join(ENDINGS[:-1])} or {ENDINGS[-1]}", param_hint="-o")
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}", param_hint="-o")
    return path


def emit(result: "DuckDBPyRelation", output: Path | None = None, *, mapped: bool = False) -> None:
    """If the result is `mapped`, a .parquet file is GeoParquet too."""
    from stpme_db import exports

    if checked(None, None, output) and output:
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
