"""stpme train"""

from pathlib import Path
from typing import Any

import click

from stpme_db.cli.parameters import existing_database, options_of, output
from stpme_db.options import TrainOptions


@click.command(short_help="Learn from a database's trips where trips end.", help=TrainOptions.__doc__)
@existing_database
@options_of(TrainOptions)
@output
def train(db: Path, source: str, output: Path | None, **options: Any) -> None:
    from stpme_db.cli.running import run_call

    run_call(db, "train_model", source, options, output)
