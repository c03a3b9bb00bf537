"""The routes of the trips in files."""

import duckdb
import pyarrow as pa

from stpme_db.engine.job import Job, sql_text
from stpme_db.loading.cutting import batches
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.reading import Reading


def matched_routes(job: Job, timezone: str, options: LoadOptions) -> duckdb.DuckDBPyRelation:
    """A query on the job's cursor, which must have the macros and the variable `model`. It writes nothing."""
    reading = Reading(job, options, timezone)
    reading.read_files()
    reading.refuse_if_empty(may_be_unusable=False)
    cut = batches(reading, with_motion=reading.has("heading", "speed"), keeps_short_trips=True)
    job.con.register("to_match", pa.concat_tables([batch.trips() for batch in cut]))
    return job.con.sql(sql_text("roads/matched_routes"))
