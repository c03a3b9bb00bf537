"""stpme update"""

from pathlib import Path
from typing import Any

import click

from stpme_db.cli.parameters import existing_database, options_of, output, usual_source
from stpme_db.options import UpdateOptions


@click.command(short_help="Add newer trips to a model.", help=UpdateOptions.__doc__)
@existing_database
@usual_source
@options_of(UpdateOptions, "source")
@output
def update(db: Path, source: str | None, output: Path | None, **options: Any) -> None:
    from stpme_db.cli.running import run_call

    run_call(db, "update_model", source, options, output)
