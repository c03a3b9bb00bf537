"""Making the part of a model that predicts destinations, and adding trips to it."""

import time
from collections.abc import Callable

from msgspec import Struct

from stpme_db.destinations.methods import method_named
from stpme_db.destinations.stages import ENOUGH_TRIPS, Training
from stpme_db.destinations.updating import Updating
from stpme_db.engine import store
from stpme_db.engine.job import SQL_FOLDER, Job
from stpme_db.options import TrainOptions
from stpme_db.training_trips import prepare_trips

PART = "destinations"
FEW_TRIPS = 100
FEW_TRIPS_NOTE = f"with under {FEW_TRIPS} finished trips, expect rough bounds and little gain on the last fix"
MOST_MOVED_SHARE = 0.2  # a day of San Francisco's taxis differs from the days before it by 0.08
MOST_GROWTH = 4  # times the trips, which would make twice the cells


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
    finished_trips: int  # which alone teach destinations
    note: str | None
    destination_cell_m: float  # the width of the cell in which the median trip ends


class Updated(Struct):
    model: str
    part: str
    new_trips: int
    skipped_trips: int  # seen before, or unusable
    moved_share: float | None = None  # of the new trips' ends, compared with those that the cells were drawn for
    outside_share: float | None = None  # of the new trips, that ended in no cell and so taught no destination
    advice: str | None = None


def train(
    job: Job, options: TrainOptions, rows: int, begin: Callable[[Job, TrainOptions], Training] = Training
) -> Trained:
    """Replace the part with one trained on the job's `source`, which has so many rows."""
    began, method = time.perf_counter(), method_named(options.method)
    store.start(job, options.model, PART)
    training = begin(job, options)
    method.fit(training)
    _seal(training, options.source)
    trips, finished = training.scales.trips, training.scales.finished_trips
    return Trained(
        model=options.model,
        method=options.method,
        trips=trips,
        skipped_trips=rows - trips,
        fixes=training.scales.fixes,
        **job.row("destinations/summary"),
        timezone=training.timezone,
        seconds=round(time.perf_counter() - began, 2),
        finished_trips=finished,
        note=FEW_TRIPS_NOTE if finished < FEW_TRIPS else None,
    )


def update(job: Job, header: store.Header, source: str) -> Updated:
    """Add the trips of the job's `source` that the part has not seen."""
    prepare_trips(job, header.timezone)
    new = job.row("destinations/update/known_trips")
    updated = Updated(header.model, PART, new["new_trips"], job.count("source") - new["new_trips"])
    if updated.new_trips:
        training = Updating(job, header, source)
        method_named(header.method).update(training)
        _seal(training, header.source, [header.version, new["hash"]])
        drift = job.row("destinations/update/drift")
        updated.moved_share, updated.outside_share = drift["moved_share"], drift["outside_share"]
        updated.advice = _advice(drift["moved_share"], header.settings["trips"], drift["trips"])
    return updated


def _seal(training: Training, source: str | None, hashes: list[int] | None = None) -> None:
    job = training.job
    job.run("evaluation/outdated")
    store.seal(job, PART, training.options.method, training.settings, training.timezone, hashes, source)
    if not job.rehearsing:
        for file in sorted((SQL_FOLDER / "views").glob("*.sql")):
            job.run(f"views/{file.stem}")


def _advice(moved_share: float, trips_at_first: int, trips: int) -> str | None:
    rebuild = "rebuild the cells with train_model"
    if moved_share > MOST_MOVED_SHARE:
        return f"{moved_share:.0%} of the new trips end in other places than before; {rebuild}"
    if min(trips, ENOUGH_TRIPS) >= MOST_GROWTH * trips_at_first:
        return f"the cells were drawn for {trips_at_first:,} trips, and there are now {trips:,}; {rebuild}"
    return None
