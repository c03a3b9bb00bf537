"""stpme update"""

from pathlib import Path
from typing import Any

import click

from stpme_db.cli.parameters import existing_database, options_of, output
from stpme_db.options import UpdateOptions


@click.command(short_help="Add newer trips to a model.", help=UpdateOptions.__doc__)
@existing_database
@options_of(UpdateOptions)
@output
def update(db: Path, source: str, output: Path | None, **options: Any) -> None:
    from stpme_db.cli.running import run_call

    run_call(db, "update_model", source, options, output)
