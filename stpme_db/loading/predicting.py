"""Predictions for the trips in files."""

import duckdb

from stpme_db.engine.job import Job
from stpme_db.loading.files import find_files, kind_of
from stpme_db.loading.live import find_trips_to_predict
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.reading import Reading
from stpme_db.loading.sheets import FILE


def predictions(
    job: Job, timezone: str, options: LoadOptions, k: int | None, as_of: str | None
) -> duckdb.DuckDBPyRelation:
    """A query on the job's cursor, which must have the macros and the variable `model`. It writes nothing."""
    job.con.execute("SET VARIABLE k = ?", [k])
    columns = "*"
    if as_of is None and (trips := _typed_trips(job, options)) is not None:
        job.con.register("to_predict", trips.select("*, NULL::VARCHAR AS cause"))
    else:
        reading = Reading(job, options, timezone)
        reading.read_files()
        reading.refuse_if_empty(may_be_unusable=True)
        find_trips_to_predict(reading, as_of)
        columns = "*" if reading.has_trip_ids else "* EXCLUDE (trip_id)"
    return job.run("trips/live/predictions").table("predictions").select(columns)


def _typed_trips(job: Job, options: LoadOptions) -> duckdb.DuckDBPyRelation | None:
    """Parquet files of trips need no reading, so each row stays a row and keeps its other columns."""
    files = find_files(job, options.source)
    if options.columns or options.timezone or any((options.format or kind_of(file)) != "parquet" for file in files):
        return None
    rows = query(job, "trips/sheets/parquet_rows", files=files).select(duckdb.StarExpression(exclude=[FILE]))
    has_traj = any(
        name.lower() == "traj" and kind.id == "list" for name, kind in zip(rows.columns, rows.types, strict=True)
    )
    return rows if has_traj else None
