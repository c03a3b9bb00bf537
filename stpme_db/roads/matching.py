"""The routes of the trips in files."""

import duckdb
import pyarrow as pa

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile
from stpme_db.loading.cleaning import refuse_if_empty
from stpme_db.loading.cutting import cut
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.pipeline import read_fixes
from stpme_db.loading.sources import find_source

MATCHING = SqlFile("roads/matched_routes")


def matched_routes(job: Job, timezone: str, options: LoadOptions) -> duckdb.DuckDBPyRelation:
    """A query on the job's cursor, which must have the macros and the variable `model`. It writes nothing."""
    fixes = read_fixes(job, find_source(job, options), model_timezone=timezone)
    refuse_if_empty(fixes, allow_unusable=False)
    batches = cut(job, fixes, with_motion=fixes.has_motion, keeps_short_trips=True)
    to_match = job.view_of(pa.concat_tables([batch.trips() for batch in batches]))
    return job.query(MATCHING.matched_routes, fixes=fixes.parsed, to_match=to_match)
