"""A model in the database: its row in stpme_models, and replacing or removing its rows in the other tables.

A model has up to two parts, 'destinations' and 'roads'. A part's tables are those that are defined in the
folder of that name under sql/.
"""

import json
from typing import Any, NamedTuple

import duckdb

from stpme_db.engine.formats import FORMAT_VERSION, MODELS, record_format, refuse_newer, stored_format
from stpme_db.engine.job import Job
from stpme_db.engine.names import name_parts, quoted
from stpme_db.engine.steps import Table, definitions_under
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
    return _headers_in(con, Table(quoted(database, "main", "stpme_models")))


def _headers_in(con: duckdb.DuckDBPyConnection, models: Table) -> list[Header]:
    try:
        result = con.execute(f"FROM {models.name}")
    except duckdb.CatalogException:
        return []
    names = [column[0] for column in result.description]
    rows = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    refuse_newer(max((row["format_version"] for row in rows), default=0))
    return [Header(*(row[name] for name in Header._fields)) for row in rows]


def headers_of(job: Job) -> list[Header]:
    has_models = stored_format(job) and "stpme_models" in job.stored_tables()
    return _headers_in(job.con, job.stored("stpme_models")) if has_models else []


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


def source_trips(job: Job, header: Header) -> Table | None:
    """The table that a part was trained on, if it still has trips."""
    if not header.source:
        return None
    parts = name_parts(header.source)
    table = Table(quoted(job.database, "main", *parts) if len(parts) == 1 else quoted(*parts))
    return table if has_trips(job, table) else None


def has_trips(job: Job, table: Table) -> bool:
    """Whether a table or view of the database has rows, and a column traj that holds trajectories."""
    return job.gives_rows(f"SELECT stpme_length_m(traj) FROM {table.name} LIMIT 1")


def start(job: Job, model: str, part: str) -> None:
    """Empty a part of a model, for the job to fill and then `commit`."""
    record_format(job)
    job.create(MODELS.stpme_models)
    remove(job, model, part)


def commit(
    job: Job,
    model: str,
    part: str,
    method: str,
    settings: dict[str, Any],
    timezone: str,
    hashes: list[int] | None = None,
    source: str | None = None,
) -> Header:
    """Write the header of a part whose tables are complete. Others see it once the job's transaction ends.

    Its version is a hash of all that they hold or, to spare reading them, of `hashes` that determine it.
    """
    hashes = hashes or [_table_hash(job, job.stored(table), model) for table in tables_of(job, part)]
    job.run(MODELS.remove_header, model=model, part=part)
    job.run(
        MODELS.add_header,
        model=model,
        part=part,
        method=method,
        options=json.dumps(settings, sort_keys=True),
        timezone=timezone,
        format=FORMAT_VERSION,
        hashes=[value for value in hashes if value],  # another method's tables change nothing
        source=source,
    )
    return find_header(headers_of(job), model, part)


def _table_hash(job: Job, table: Table, model: str) -> int:
    """Of a model's rows, whatever their order; 0 if it has none. A UDF's small batches would take twice as long."""
    rows = job.query(MODELS.rows_of_model, model_table=table, model=model)
    return sum(int(digests(batch.columns).sum()) for batch in rows.to_arrow_reader(HASHED_ROWS)) % 2**63


def remove(job: Job, model: str, part: str) -> None:
    for table in tables_of(job, part):
        job.run(MODELS.delete_rows_of_model, model_table=job.stored(table), model=model)
    job.run(MODELS.remove_header, model=model, part=part)


def tables_of(job: Job, part: str) -> list[str]:
    """The names of those of a part's tables that exist."""
    return sorted(job.stored_tables().intersection(step.defines for step in definitions_under(part)))
