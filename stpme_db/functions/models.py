"""CALL train_model and CALL drop_model."""

import time

from msgspec import Struct

from stpme_db import store
from stpme_db.catalog import procedure
from stpme_db.job import Job
from stpme_db.methods import method_named
from stpme_db.options import DropOptions, TrainOptions
from stpme_db.training import Training
from stpme_db.udfs.errors import UsageError


class Trained(Struct):
    model: str
    method: str
    trips: int
    skipped_trips: int  # repeated, or with fewer than two usable fixes
    fixes: int
    state_cells: int
    destination_cells: int
    timezone: str
    seconds: float


class Dropped(Struct):
    model: str
    part: str


@procedure(reads="table", writes="models")
def train_model(job: Job, options: TrainOptions) -> list[Trained]:
    began, method = time.perf_counter(), method_named(options.method)
    store.start(job, options.model, "destinations")
    training = Training(job, options)
    method.fit(training)
    store.seal(job, "destinations", options.method, training.settings, training.timezone)
    seconds = round(time.perf_counter() - began, 2)
    counts = job.row("destinations/summary")
    return [Trained(options.model, options.method, **counts, timezone=training.timezone, seconds=seconds)]


@procedure(reads="nothing", writes="models")
def drop_model(job: Job, options: DropOptions) -> list[Dropped]:
    parts = sorted(header.part for header in store.headers_of(job) if header.model == options.name)
    if not parts:
        raise UsageError(f"no model named {options.name!r} in this database; the table stpme_models lists them")
    for part in parts:
        store.remove(job, options.name, part)
    return [Dropped(options.name, part) for part in parts]
