"""stpme predict"""

from functools import partial
from pathlib import Path
from typing import Any

import click

from stpme_db.cli.parameters import as_options, existing_database, options_of, output
from stpme_db.loading.options import LoadOptions


@click.command(short_help="Predict where and when the trips in a file will end.")
@existing_database
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-k", "--k", type=click.IntRange(1), default=5, show_default=True, help="Destinations for each trip.")
@click.option("--model", default="default", show_default=True, help="The model's name.")
@click.option("--as-of", metavar="TIME", help="Take the trips under way at this time, and hide later fixes.")
@options_of(LoadOptions, "source", "speed_unit")
@output
def predict(
    db: Path, files: tuple[Path, ...], k: int, model: str, as_of: str | None, output: Path | None, **options: Any
) -> None:
    """Give the likeliest destinations of trips under way, by a model in the database DB, which is only read.

    A FILE is anything that `stpme load` reads. Each row with a traj is a trip, and so is each trip id; otherwise
    each object's last trip is taken. What cannot be answered gets one row, with the cause in the column problem.
    """
    from stpme_db.cli.output import emit
    from stpme_db.cli.running import working_on

    chosen = as_options(LoadOptions, options | {"source": [str(file) for file in files]})
    with working_on(db, read_only=True) as run:
        result = run(partial(_predictions, chosen, model, k, as_of))
        emit(result, output, mapped=True)
        counts = dict(result.filter("rank = 1").aggregate("problem, count(*)").order("problem").fetchall())
    click.echo(f"{counts.pop(None, 0):,} predicted", err=True)
    for problem, count in counts.items():
        click.echo(f"{count:,} not predicted: {problem}", err=True)


def _predictions(options: LoadOptions, model: str, k: int, as_of: str | None, con: Any) -> object:
    from stpme_db.cli.asking import job_on_model
    from stpme_db.loading.predicting import predictions

    return predictions(*job_on_model(con, model, "destinations"), model, options, k, as_of)
