"""stpme sql"""

import sys
from pathlib import Path

import click

from stpme_db.cli.parameters import any_database, output


@click.command(short_help="Run SQL with every function available.")
@any_database
@click.argument("query", required=False)
@click.option("--read-only", is_flag=True, help="Open the database so that other readers can too.")
@output
def sql(db: Path, query: str | None, read_only: bool, output: Path | None) -> None:
    """Run QUERY on the database DB with every function available, and show its last result.

    With no QUERY, read it from standard input, or on a terminal open a shell.
    """
    from stpme_db.cli.running import working_on
    from stpme_db.cli.shell import run_script, run_shell

    if str(db) != ":memory:" and not db.exists() and not read_only:
        click.echo(f"{db} is a new, empty database.", err=True)
    with working_on(db, read_only=read_only) as run:
        if query is None and sys.stdin.isatty():
            run_shell(run)
        else:
            run_script(run, sys.stdin.read() if query is None else query, output)
