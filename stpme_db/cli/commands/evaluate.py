"""stpme evaluate"""

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from stpme_db.cli.parameters import existing_database, options_of, output, usual_source
from stpme_db.evaluation.options import USUAL_HOLDOUT, EvaluateOptions
from stpme_db.loading.options import LoadOptions

NOT_FIGURES = ("method", "share", "holdout", "note")


@click.command(short_help="Measure how well a model predicts trips that it has not seen.")
@existing_database
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@usual_source
@options_of(EvaluateOptions, "source")
@options_of(LoadOptions, "source", "speed_unit")
@click.option("--read-only", is_flag=True, help="Open the database so that other readers can too; store nothing.")
@output
def evaluate(
    db: Path, files: tuple[Path, ...], source: str | None, read_only: bool, output: Path | None, **options: Any
) -> None:
    """Cut finished trips short, predict where and when they end, and score that beside a guess of the last fix.

    The test trips are the table --source, or any FILE that `stpme load` reads. With neither, the latest fifth of the
    model's own table is scored by a model like yours, trained on the rest; --holdout, --method and --compare split the
    test trips in that way. Your own model is never changed.
    """
    from stpme_db.cli.output import emit
    from stpme_db.cli.running import working_on

    if files and source:
        raise click.UsageError("give the test trips as FILE or as --source, not both")
    if not (files or source) and options["holdout"] is None:
        options["holdout"] = USUAL_HOLDOUT
    with working_on(db, read_only=read_only or not os.access(db, os.W_OK), uses_folder=bool(files)) as run:
        result = run(partial(_evaluate, files, source, options))
        rows = result.to_arrow_table().to_pylist()
        if output or not sys.stdout.isatty():
            emit(result, output)
        else:
            _show(rows)
    if rows[0]["note"]:
        click.echo(f"Note: {rows[0]['note']}", err=True)


def _evaluate(files: tuple[Path, ...], source: str | None, options: dict[str, Any], con: Any) -> object:
    """Trips from files are loaded into a database of their own, which is gone afterwards."""
    from stpme_db.api.dbapi import connect
    from stpme_db.api.procedures import call, or_usual

    loading = {name: options.pop(name) for name in LoadOptions.__struct_fields__ if name in options}
    if not files:
        return call(con, "evaluate_model", or_usual(con, source, options), **options)
    with connect(":memory:") as scratch:
        scratch.execute("SET enable_progress_bar = false")
        call(scratch, "load_trips", files, **loading)
        return call(con, "evaluate_model", scratch.duckdb.table("trips").to_arrow_reader(), **options)


def _show(rows: list[dict[str, Any]]) -> None:
    """There are too many columns for a terminal, so turn them into lines: by share, or by method if several."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    overall = [row for row in rows if row["share"] is None]
    shares = {row["share"]: f"{row['share']:.0%}" for row in rows if row["share"] is not None}
    if len(overall) == 1:
        shown, headings = rows, [rows[0]["method"], *shares.values(), "all"]
    else:
        shown, headings = overall, ["", *(row["method"] for row in overall)]
    held_out = rows[0]["holdout"] and f"The latest {100 * rows[0]['holdout']:g}% of the trips, held out from training"
    table = Table(*headings, box=box.SIMPLE_HEAD, title=held_out)
    for column in table.columns[1:]:
        column.justify = "right"
    for figure in rows[0]:
        if figure not in NOT_FIGURES:
            table.add_row(figure, *(_text(figure, row[figure]) for row in shown))
        if figure == "mean_miss_km" and shown is overall:
            for share, label in shares.items():
                table.add_row(f"  at {label}", *(_text(figure, row[figure]) for row in rows if row["share"] == share))
    Console().print(table)


def _text(figure: str, value: float | None) -> str:
    digits = 0 if isinstance(value, int) else 1 if figure.endswith(("_s", "_us")) else 3
    return "" if value is None else f"{value:,.{digits}f}"
