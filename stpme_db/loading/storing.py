"""Adding a reading's fixes to a table of trips, and to the tables that go with it."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stpme_db.engine.formats import FORMAT_VERSION, record_format
from stpme_db.engine.job import Job
from stpme_db.loading.cutting import batches
from stpme_db.loading.queries import Slot
from stpme_db.loading.reading import Reading
from stpme_db.loading.target import Target
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.loading.logs import OUTCOMES


class Stored(NamedTuple):
    outcomes: dict[str, int]  # of the usable fixes
    new_trips: int
    trips: int  # in the table now
    finished: int


def store(reading: Reading, writer: Job, target: Target) -> Stored:
    """The reading's job streams the logs, so another one writes. It is left to commit."""
    job = reading.job
    writer.variables, writer.tables = job.variables, job.tables
    writer.con.register("new_files", target.admit(reading))
    finishes = target.is_added_to and reading.has("finished")
    if target.is_added_to and reading.makes_up_trip_ids:
        _take_earlier_trip_ids(job)
    if finishes:
        writer.con.register("ended_logs", job.table("trips/storing/ended_logs"))
    if target.is_added_to:
        trips_before = job.row("trips/storing/trip_counts")["trips"]
        has_motion = "speed_mps" in str(job.con.sql(f"SELECT traj FROM {job.tables['trips']}").types[0])
        already_loaded = _drop_already_loaded(reading)
        earliest = _reopen(reading, writer)
    else:
        trips_before, has_motion, already_loaded, earliest = 0, reading.has("heading", "speed"), 0, None
        _start_anew(writer)
    writer.run("trips/stpme_loaded_files", format=FORMAT_VERSION)
    if reading.wall_timezone:
        writer.con.register("wall_clock_objects", job.table("trips/storing/wall_clock_objects"))
        writer.run("trips/stpme_object_zones", timezone=reading.wall_timezone)
    if reading.problems:
        _store_unusable(reading, writer, target)
    writer.tables["cut_trips"] = writer.tables["trips"] if earliest is None else "recut_trips"
    counts = _store_batches(reading, writer, has_motion, is_new=not target.is_added_to)
    if earliest is not None:
        writer.run("trips/storing/merge_trips", earliest=earliest)
    if finishes:
        writer.run("trips/storing/finish_trips")
    if reading.usable and reading.has_trip_ids:
        writer.con.register("new_keys", job.table("trips/storing/new_keys"))
        writer.run("trips/storing/distinct_trip_ids")
    now = writer.row("trips/storing/trip_counts")
    outcomes = dict(zip(OUTCOMES, counts.tolist(), strict=True)) | {"already loaded": already_loaded}
    return Stored(outcomes, now["trips"] - trips_before, **now)


def _start_anew(writer: Job) -> None:
    record_format(writer)
    writer.create_all("trips")
    writer.run("trips/storing/start_anew")
    writer.run("trips/stpme_trips_tables")


def _take_earlier_trip_ids(job: Job) -> None:
    if job.row("trips/storing/oldest_format")["format_version"] == 1:
        job.run("trips/storing/earlier_trip_keys", **job.row("trips/storing/span"))


def _drop_already_loaded(reading: Reading) -> int:
    job = reading.job
    return job.run("trips/storing/already_loaded", **job.row("trips/storing/span")).fetchall()[0][0]


def _reopen(reading: Reading, writer: Job) -> int | None:
    """Take back the stored fixes that the new ones bear on, and return the time of the earliest, if there are any."""
    job = reading.job
    ((earliest,),) = job.run("trips/storing/reopened").fetchall()
    if earliest is None:
        return None
    stored_files = job.run("trips/storing/stored_fixes", earliest=earliest, files=len(reading.files))
    reading.files += [file for (file,) in stored_files.fetchall()]
    writer.con.register("reopened", job.con.table("reopened").to_arrow_table())
    for table in ("reopened_trips", "reopened_rejects"):
        writer.con.register(table, job.con.table(table).filter("is_replaced").select("row").to_arrow_table())
    writer.run("trips/storing/remove_reopened", earliest=earliest)
    return earliest


def _store_unusable(reading: Reading, writer: Job, target: Target) -> None:
    job, slot = reading.job, Slot(writer, "new_rejects")
    job.run("trips/storing/unusable_fixes", files=reading.files)
    if target.is_added_to:
        job.run("trips/storing/unusable_once")
    for rejects in job.con.table("unusable_fixes").to_arrow_reader():
        slot.fill(pa.table(rejects))
        writer.run("trips/storing/add_rejects")


def _store_batches(reading: Reading, writer: Job, has_motion: bool, is_new: bool) -> Ints:
    """Write each batch while the next is judged, and return the count of each Outcome."""
    counts = np.zeros(len(OUTCOMES), np.int64)
    slots = [Slot(writer, name) for name in ("new_trips", "new_rejects", "new_seams")]
    reading.job.report("Cutting trips", 0)
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for batch in batches(reading, with_motion=has_motion):
            tables = batch.trips(), batch.rejects(), batch.seams()
            writing.result()
            for slot, table in zip(slots, tables, strict=True):
                slot.fill(table)
            writing = thread.submit(_write, writer, is_new)
            counts, is_new = counts + batch.counts(), False
            reading.job.report("Cutting trips", counts.sum() / reading.usable)
        writing.result()
    return counts


def _write(writer: Job, is_new: bool) -> None:
    if is_new:
        writer.run("trips/trips")
    writer.run("trips/storing/add_trips")
    writer.run("trips/storing/add_rejects")
    writer.run("trips/storing/add_seams")
