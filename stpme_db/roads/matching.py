"""The routes of the trips in files."""

import duckdb
import pyarrow as pa

from stpme_db.job import Job, sql_text
from stpme_db.loading.cutting import batches
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.reading import Reading
from stpme_db.registration import register
from stpme_db.store import find_header, headers_of


def matched_routes(job: Job, options: LoadOptions, model: str) -> duckdb.DuckDBPyRelation:
    """A query on the job's cursor, which writes nothing to the database. Its times are in the model's zone."""
    timezone = find_header(headers_of(job), model, "roads").timezone
    register(job.con)
    for setting, value in {"TimeZone": timezone, "VARIABLE model": model}.items():
        job.con.execute(f"SET {setting} = ?", [value])
    reading = Reading(job, options, timezone)
    reading.read_files()
    reading.refuse_if_empty(may_be_unusable=False)
    cut = batches(reading, with_motion=reading.has("heading", "speed"), keeps_short_trips=True)
    job.con.register("to_match", pa.concat_tables([batch.trips() for batch in cut]))
    return job.con.sql(sql_text("roads/matched_routes"))
