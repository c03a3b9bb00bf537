"""A command's result: a table on a terminal, CSV in a pipe, or a file."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb


def emit(result: duckdb.DuckDBPyRelation, output: Path | None = None) -> None:
    if output:
        _write(result, output)
    elif sys.stdout.isatty():
        result.show(max_rows=40)
    else:
        with TemporaryDirectory() as folder:
            _write(result, Path(folder, "rows.csv"))
            with Path(folder, "rows.csv").open("rb") as rows:
                shutil.copyfileobj(rows, sys.stdout.buffer)


def _write(result: duckdb.DuckDBPyRelation, path: Path) -> None:
    writers: dict[str, Callable[[str], None]] = {".csv": result.write_csv, ".parquet": result.write_parquet}
    if path.suffix.lower() not in writers:
        raise click.BadParameter(f"the file must end in {' or '.join(writers)}", param_hint="--output")
    writers[path.suffix.lower()](str(path))
