"""A model in the database: its row in stpme_models, and replacing or removing its rows in the other tables.

A model has up to two parts, 'destinations' and 'roads'. A part's tables are the files stpme_*.sql in the
folder of that name under sql/.
"""

import json
from typing import Any, NamedTuple

import duckdb

from stpme_db.engine.formats import FORMAT_VERSION, record_format, refuse_newer, stored_format
from stpme_db.engine.job import SQL_FOLDER, Job
from stpme_db.engine.names import name_parts, quoted
from stpme_db.udfs.digests import digests
from stpme_db.udfs.errors import UsageError

HASHED_ROWS = 32_768  # at a time
PARTS = ("destinations", "roads")
MADE_BY = {"destinations": "CALL train_model('trips')", "roads": "CALL load_roads('city.osm.pbf')"}


class Header(NamedTuple):
    """A row of stpme_models."""

    model: str
    part: str
    method: str
    options: str  # JSON: those given, and those derived from the data
    timezone: str
    format_version: int  # in which this part was last trained or updated
    version: int
    source: str | None

    @property
    def settings(self) -> dict[str, Any]:
        return json.loads(self.options)


def read_headers(con: duckdb.DuckDBPyConnection, database: str) -> list[Header]:
    """The models in a database. A missing table would end the transaction of `con`, if it is in one."""
    try:
        result = con.execute(f"FROM {quoted(database, 'main', 'stpme_models')}")
    except duckdb.CatalogException:
        return []
    names = [column[0] for column in result.description]
    rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    refuse_newer(max((row["format_version"] for row in rows), default=0))
    return [Header(*(row[name] for name in Header._fields)) for row in rows]


def headers_of(job: Job) -> list[Header]:
    database = "temp" if job.rehearsing else job.database
    has_models = stored_format(job) and "stpme_models" in job.stored_tables()
    return read_headers(job.con, database) if has_models else []


def find_header(headers: list[Header], model: str, part: str) -> Header:
    of_part = [header for header in headers if header.part == part]
    for header in of_part:
        if header.model == model:
            return header
    others = f"; or pick one with model := ({', '.join(sorted(repr(h.model) for h in of_part))})" if of_part else ""
    raise UsageError(f"no model named {model!r} for {part} in this database; make it with {MADE_BY[part]}{others}")


def source_of(job: Job, model: str) -> str | None:
    """The table that a model was trained on, if it is still there."""
    names = [header.source for header in sorted(headers_of(job)) if header.model == model and header.source]
    return next((name for name in names if job.gives_rows(f"DESCRIBE FROM {quoted(*name_parts(name))}")), None)


def start(job: Job, model: str, part: str) -> None:
    """Empty a part of a model, for the job to fill and then `seal`. Readers see nothing until it commits."""
    job.variables["model"] = model
    record_format(job)
    job.create("stpme_models")
    remove(job, model, part)


def seal(
    job: Job,
    part: str,
    method: str,
    settings: dict[str, Any],
    timezone: str,
    hashes: list[int] | None = None,
    source: str | None = None,
) -> Header:
    """Write the header of a part whose tables are complete.

    Its version is a hash of all that they hold or, to spare reading them, of `hashes` that determine it.
    """
    model, options = job.variables["model"], json.dumps(settings, sort_keys=True)
    hashes = hashes or [_table_hash(job, table, model) for table in tables_of(job, part)]
    hashes = [value for value in hashes if value]  # another method's tables change nothing
    job.run("engine/remove_header", part=part)
    job.run(
        "stpme_models",
        part=part,
        method=method,
        options=options,
        timezone=timezone,
        format=FORMAT_VERSION,
        hashes=hashes,
        source=source,
    )
    return find_header(headers_of(job), model, part)


def _table_hash(job: Job, table: str, model: str) -> int:
    """Of a model's rows, whatever their order; 0 if it has none. A UDF's small batches would take twice as long."""
    rows = job.con.sql(f"SELECT * EXCLUDE (model) FROM {quoted(table)} WHERE model = ?", params=[model])
    return sum(int(digests(batch.columns).sum()) for batch in rows.to_arrow_reader(HASHED_ROWS)) % 2**63


def remove(job: Job, model: str, part: str) -> None:
    for table in tables_of(job, part):
        job.con.execute(f"DELETE FROM {quoted(table)} WHERE model = ?", [model])
    job.run("engine/remove_header", model=model, part=part)


def tables_of(job: Job, part: str) -> list[str]:
    return sorted({file.stem for file in (SQL_FOLDER / part).rglob("stpme_*.sql")} & job.stored_tables())
