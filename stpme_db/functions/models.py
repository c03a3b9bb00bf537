"""CALL train_model, update_model and drop_model."""

from msgspec import Struct

from stpme_db import destinations, store
from stpme_db.catalog import procedure
from stpme_db.destinations import Trained, Updated
from stpme_db.job import Job
from stpme_db.options import DropOptions, TrainOptions, UpdateOptions
from stpme_db.udfs.errors import UsageError


class Dropped(Struct):
    model: str
    part: str


@procedure(reads="table", writes="models")
def train_model(job: Job, options: TrainOptions) -> list[Trained]:
    return [destinations.train(job, options, job.count("source"))]


@procedure(reads="table", writes="models")
def update_model(job: Job, options: UpdateOptions) -> list[Updated]:
    job.variables["model"] = options.model
    header = store.find_header(store.headers_of(job), options.model, destinations.PART)
    return [destinations.update(job, header, options.source)]


@procedure(reads="nothing", writes="models")
def drop_model(job: Job, options: DropOptions) -> list[Dropped]:
    parts = sorted(header.part for header in store.headers_of(job) if header.model == options.name)
    if not parts:
        raise UsageError(f"no model named {options.name!r} in this database; the table stpme_models lists them")
    for part in parts:
        store.remove(job, options.name, part)
    return [Dropped(options.name, part) for part in parts]
