"""The stage "store": adds trips to the user's table, and the rest of a load to the tables that go with it."""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stpme_db.engine.formats import FORMAT_VERSION, record_format
from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.loading.batches import Batch
from stpme_db.loading.cleaning import Fixes
from stpme_db.loading.overlap import Overlap, Reopened
from stpme_db.loading.target import Target
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.loading.logs import OUTCOMES

STORED_TABLES = SqlFile("trips/stored_tables")
STORING = SqlFile("trips/storing")


class Stored(NamedTuple):
    outcomes: Mapping[str, int]  # how many of the usable fixes had each
    new_trips: int
    trips: int  # in the table now
    finished: int


def store(job: Job, writer: Job, batches: Iterable[Batch], fixes: Fixes, overlap: Overlap, target: Target) -> Stored:
    """`job` has the fixes and streams the batches. `writer` makes the changes, and its caller commits them."""
    trips, reopened = target.table, overlap.reopened
    if target.is_added_to:
        trips_before = writer.row(STORING.trip_counts, trips=trips)["trips"]
    else:
        trips_before = 0
        _start_anew(writer, target)
    if reopened:
        _remove_reopened(writer, reopened, target)

    writer.run(STORING.record_files, new_files=overlap.new_files, trips_table=target.key, format=FORMAT_VERSION)
    if fixes.has_wall_times:
        objects = writer.view_of(job.arrow(STORING.wall_clock_objects, fixes=fixes.parsed))
        writer.run(STORING.record_zones, wall_clock_objects=objects, trips_table=target.key, timezone=fixes.timezone)
    if fixes.problem_counts:
        _store_unusable(job, writer, fixes, target)

    new_trips = writer.make(STORING.recut_trips, trips=trips) if reopened else trips
    counts = _store_batches(job, writer, batches, new_trips, target, fixes.usable_count)
    if reopened:
        _merge_trips(writer, new_trips, reopened, trips)
    if overlap.finished_trips is not None:
        writer.run(STORING.finish_trips, trips=trips, finished_trips=writer.view_of(overlap.finished_trips))
    if fixes.usable_count and fixes.has_trip_ids:
        trip_ids = writer.view_of(job.arrow(STORING.new_trip_ids, fixes=fixes.parsed))
        writer.run(STORING.make_trip_ids_distinct, trips=trips, new_trip_ids=trip_ids)

    now = writer.row(STORING.trip_counts, trips=trips)
    outcomes = dict(zip(OUTCOMES, counts.tolist(), strict=True)) | {"already loaded": overlap.already_loaded}
    return Stored(outcomes, now["trips"] - trips_before, now["trips"], now["finished"])


def _start_anew(writer: Job, target: Target) -> None:
    record_format(writer)
    writer.create(*STORED_TABLES)
    writer.run(
        STORING.start_anew,
        trips=target.table,
        trips_table=target.key,
        schema=target.schema,
        name=target.name,
        thresholds=target.thresholds,
    )


def _remove_reopened(writer: Job, reopened: Reopened, target: Target) -> None:
    writer.run(
        STORING.remove_reopened,
        replaced_rejects=writer.view_of(reopened.replaced_rejects),
        reopened_logs=writer.view_of(reopened.logs),
        trips_table=target.key,
        earliest=reopened.earliest,
    )


def _store_unusable(job: Job, writer: Job, fixes: Fixes, target: Target) -> None:
    unusable = job.make(STORING.unusable_fixes, utc_fixes=fixes.in_utc, files=[file.path for file in fixes.files])
    if target.is_added_to:
        unusable = job.make(STORING.new_unusable_fixes, unusable_fixes=unusable, trips_table=target.key)
    view = _ReusableView(writer)
    for rejects in job.con.table(unusable.name).to_arrow_reader():
        writer.run(STORING.add_rejects, new_rejects=view.of(pa.table(rejects)), trips_table=target.key)


def _store_batches(
    job: Job, writer: Job, batches: Iterable[Batch], trips: Table, target: Target, total_fixes: int
) -> Ints:
    """Write each batch while the next is cut, with its trips going to `trips`. Return the count of each Outcome."""
    trips_view, rejects_view, points_view = (_ReusableView(writer) for _ in range(3))

    def write(new_trips: pa.Table, rejects: pa.Table, resume_points: pa.Table, *, is_first: bool) -> None:
        batch_trips = trips_view.of(new_trips)
        if is_first and not target.is_added_to:
            writer.run(STORING.create_trips, trips=trips, new_trips=batch_trips)
        writer.run(STORING.add_trips, trips=trips, new_trips=batch_trips)
        writer.run(STORING.add_rejects, new_rejects=rejects_view.of(rejects), trips_table=target.key)
        writer.run(STORING.add_resume_points, new_resume_points=points_view.of(resume_points), trips_table=target.key)

    counts = np.zeros(len(OUTCOMES), np.int64)
    job.report("Cutting trips", 0)
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for number, batch in enumerate(batches):
            tables = batch.trips(), batch.rejects(), batch.resume_points()
            writing.result()
            writing = thread.submit(write, *tables, is_first=number == 0)
            counts += batch.counts()
            job.report("Cutting trips", counts.sum() / total_fixes)
        writing.result()
    return counts


def _merge_trips(writer: Job, recut: Table, reopened: Reopened, trips: Table) -> None:
    tables = {"trips": trips, "recut_trips": recut, "replaced_trips": writer.view_of(reopened.replaced_trips)}
    successors = writer.make(STORING.successors, **tables, earliest=reopened.earliest)
    writer.run(STORING.merge_trips, **tables, successors=successors, earliest=reopened.earliest)


class _ReusableView:
    """One view for one Arrow table after another. With a view each, the transaction would keep all in memory."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._view: Table | None = None

    def of(self, rows: pa.Table) -> Table:
        self._rows = rows
        self._view = self._view or self._job.view_of(self)
        return self._view

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows.__arrow_c_stream__(requested_schema)
