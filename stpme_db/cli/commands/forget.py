"""stpme forget"""

from pathlib import Path
from typing import Any

import click

from stpme_db.cli.parameters import existing_database, options_of, output
from stpme_db.options import ForgetOptions


@click.command(short_help="Remove one object's data, and retrain.", help=ForgetOptions.__doc__)
@existing_database
@click.argument("object_id")
@options_of(ForgetOptions, "object_id")
@output
def forget(db: Path, object_id: str, output: Path | None, **options: Any) -> None:
    from stpme_db.cli.running import run_call

    run_call(db, "forget_object", object_id, options, output)
