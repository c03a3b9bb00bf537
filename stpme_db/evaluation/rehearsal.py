"""Training a model that nobody else sees, and that is gone afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from stpme_db import store
from stpme_db.job import Job
from stpme_db.methods import method_named
from stpme_db.names import quoted
from stpme_db.options import TrainOptions
from stpme_db.store import Header
from stpme_db.training import Training


@contextmanager
def rehearsed(job: Job, options: TrainOptions) -> Iterator[Header]:
    """A model of the job's `source` in TEMP tables, which hide the stored ones from this job meanwhile."""
    job.rehearsing = True
    store.start(job, options.model, "destinations")
    training = Training(job, options)
    method_named(options.method).fit(training)
    yield store.seal(job, "destinations", options.method, training.settings, training.timezone)
    for table in job.stored_tables():
        job.con.execute(f"DROP TABLE {quoted('temp', 'main', table)}")
    job.rehearsing = False


def options_like(header: Header | None, method: str, timezone: str) -> TrainOptions:
    """The options that a stored model was trained with, if it is of this method, and otherwise the defaults."""
    settings = header.settings if header and header.method == method else {}
    return msgspec.convert(settings | {"method": method, "timezone": timezone}, TrainOptions)
