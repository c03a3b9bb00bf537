"""The version of the stored tables' format, and migrating a database from an earlier one.

A step of a migration is a file sql/migrations/to_<version>/<name>.sql, which runs if the database has the table
stpme_<name>. The first CALL that writes runs the steps. Queries never do, so they must also read earlier formats.
"""

from stpme_db.engine.job import SQL_FOLDER, Job
from stpme_db.engine.names import quoted
from stpme_db.udfs.errors import UsageError

FORMAT_VERSION = 2


def refuse_newer(version: int) -> None:
    if version > FORMAT_VERSION:
        raise UsageError(
            f"this database has format version {version}, from a newer stpme_db, and this one reads up to "
            f"version {FORMAT_VERSION}; upgrade stpme_db"
        )


def stored_format(job: Job) -> int | None:
    """The format of the job's database, or None if stpme_db has stored nothing there. A newer one is refused."""
    tables = job.stored_tables()
    if "stpme_format" not in tables:
        return 1 if tables else None
    version = job.row("engine/format_version")["format_version"]
    refuse_newer(version)
    return version


def record_format(job: Job) -> None:
    """To be called by whatever may store a database's first tables."""
    job.run("stpme_format", format=FORMAT_VERSION)


def migrate(job: Job) -> None:
    """Bring the database to FORMAT_VERSION in the job's transaction, unless it is read-only."""
    found = stored_format(job) or FORMAT_VERSION
    if found == FORMAT_VERSION or not job.row("engine/writable", database=job.database)["writable"]:
        return
    for version in range(found + 1, FORMAT_VERSION + 1):
        for step in sorted((SQL_FOLDER / "migrations" / f"to_{version}").glob("*.sql")):
            if f"stpme_{step.stem}" in job.stored_tables():
                job.run(f"migrations/to_{version}/{step.stem}")
    _renew_views(job)
    record_format(job)


def _renew_views(job: Job) -> None:
    """Views hold no data, so they need no steps: each gets its current definition."""
    for (view,) in job.run("engine/stored_views", database=job.database).fetchall():
        if (SQL_FOLDER / "views" / f"{view}.sql").exists():
            job.con.execute(f"DROP VIEW {quoted(view)}")
            job.run(f"views/{view}")
