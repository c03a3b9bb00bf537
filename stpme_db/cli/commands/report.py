"""stpme report"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from stpme_db.cli.parameters import existing_database, options_of, page_output, usual_source
from stpme_db.reporting.options import ReportOptions

if TYPE_CHECKING:
    import duckdb


@click.command(short_help="Write a model's maps and errors as one HTML file.")
@existing_database
@usual_source
@options_of(ReportOptions, "source")
@page_output("report.html")
def report(db: Path, output: Path, source: str | None, **options: Any) -> None:
    """Write one HTML file, which works offline, with a model's cells and flows and how well it predicts."""
    from stpme_db.cli.running import working_on

    with working_on(db, read_only=True, uses_folder=False) as run:
        output.write_text(run(partial(_page, source, options)), encoding="utf-8")
    click.echo(f"Wrote {output}", err=True)


def _page(source: str | None, options: dict[str, Any], con: "duckdb.DuckDBPyConnection") -> str:
    from stpme_db.api.report import report_html

    return report_html(con, source, **options)
