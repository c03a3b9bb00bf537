"""Opening the database for a command, with progress on stderr and errors in one line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
import duckdb
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from stpme_db.api import call
from stpme_db.cli.output import emit
from stpme_db.dbapi import connect
from stpme_db.pep249 import plain_errors
from stpme_db.registration import session_of


def run_call(db: Path, procedure: str, subject: object, options: dict[str, Any], output: Path | None = None) -> None:
    """Run one CALL on a database and show its result."""
    with opened(db) as con:
        with showing_progress(con):
            result = call(con, procedure, subject, **options)
        emit(result, output)


@contextmanager
def opened(db: Path | str, *, read_only: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
    with one_line_errors(), connect(db, read_only) as con:
        con.execute("SET enable_progress_bar = false")  # it would go to stdout
        yield con.duckdb


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        with plain_errors():
            yield
    except BrokenPipeError:
        raise
    except (duckdb.Error, OSError) as error:
        raise click.ClickException(" ".join(str(error).split("\n\nLINE ")[0].split())) from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise click.Abort from None
        raise


@contextmanager
def showing_progress(con: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Show what the connection's CALLs are doing: a bar on a terminal, and otherwise a line for each stage."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    on_terminal = sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not on_terminal) as bar:
        task = bar.add_task("Starting", total=None)

        def report(doing: str, share_done: float | None) -> None:
            if not on_terminal and doing != bar.tasks[task].description:
                click.echo(f"{doing}...", err=True)
            bar.tasks[task].total = None if share_done is None else 1
            bar.update(task, description=doing, completed=share_done or 0)

        session_of(con).progress = report
        try:
            yield
        finally:
            session_of(con).progress = None
