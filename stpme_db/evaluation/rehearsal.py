"""Training a model that nobody else sees, and that is gone afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

from stpme_db.destinations.training import PART, train
from stpme_db.engine.job import Job
from stpme_db.engine.names import quoted
from stpme_db.engine.store import Header, find_header, headers_of
from stpme_db.options import TrainOptions


@contextmanager
def rehearsed(job: Job, options: TrainOptions) -> Iterator[Header]:
    """A model of the job's `source` in TEMP tables, which hide the stored ones from this job meanwhile."""
    job.rehearsing = True
    train(job, options, job.count("source"))
    yield find_header(headers_of(job), options.model, PART)
    for table in job.stored_tables():
        job.con.execute(f"DROP TABLE {quoted('temp', 'main', table)}")
    job.rehearsing = False
