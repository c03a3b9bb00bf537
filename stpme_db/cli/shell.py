"""Running the user's SQL from the command line."""

from contextlib import suppress
from pathlib import Path

import click
import duckdb

from stpme_db.cli.output import emit
from stpme_db.cli.running import one_line_errors, showing_progress


def run_script(con: duckdb.DuckDBPyConnection, script: str, output: Path | None = None) -> None:
    """Run every statement, and show the last one's rows."""
    statements = con.extract_statements(script)
    if not statements:
        return
    with showing_progress(con):
        for statement in statements[:-1]:
            con.execute(statement).complete()
        result = con.sql(statements[-1])
    if result is not None:
        emit(result, output)


def run_shell(con: duckdb.DuckDBPyConnection) -> None:
    with suppress(ImportError):
        import readline  # noqa: F401  (importing it gives `input` editing and history, where Python has it)
    click.echo("End each statement with a semicolon. Ctrl-D leaves.", err=True)
    script = ""
    while True:
        try:
            script += input("   ...> " if script.strip() else "stpme> ") + "\n"
            if script.rstrip().endswith(";"):
                statements, script = script, ""
                with one_line_errors():
                    run_script(con, statements)
        except click.ClickException as error:
            error.show()
        except (KeyboardInterrupt, click.Abort):
            script = ""
            click.echo()
        except EOFError:
            return
