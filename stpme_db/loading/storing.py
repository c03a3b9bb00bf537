"""Adding a reading's fixes to a table of trips, and to the tables that go with it."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from stpme_db.job import Job
from stpme_db.loading.cutting import OUTCOMES, batches
from stpme_db.loading.queries import Slot, run_on
from stpme_db.loading.reading import Reading
from stpme_db.names import name_parts, quoted
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.loading.logs import Outcome

COLUMNS = {"trip_id", "object_id", "traj", "finished", "start_ts", "end_ts", "source_trip_id", "rule", "file"}


class Target(NamedTuple):
    """The table that trips go to."""

    schema: str
    name: str
    sql: str  # its full name, quoted
    key: str  # what the other tables call it
    exists: bool


class Stored(NamedTuple):
    outcomes: dict[str, int]  # of the usable fixes
    new_trips: int


def find_target(job: Job, table_name: str) -> Target:
    *qualifiers, name = name_parts(table_name)
    if qualifiers[:1] == [job.database]:
        qualifiers = qualifiers[1:] or ["main"]
    if len(qualifiers) > 1 or name.lower().startswith("stpme_"):
        raise UsageError(
            f"table_name must be a table of the current database, {job.database}, and not start with stpme_"
        )
    schema = qualifiers[0] if qualifiers else job.callers_schema
    key = ".".join(part if re.fullmatch(r"\w+", part) else quoted(part) for part in (schema, name)).lower()
    job.variables |= {"table": key, "schema": schema, "name": name}
    columns = {column for (column,) in job.run("trips/storing/columns_of_table", database=job.database).fetchall()}
    is_listed = "stpme_trips_tables" in job.stored_tables() and job.run("trips/storing/is_listed").fetchall()
    if columns and not (is_listed and columns >= COLUMNS):
        raise UsageError(f"{table_name} exists, and load_trips did not make it; drop it, or set another table_name")
    return Target(schema, name, quoted(job.database, schema, name), key, bool(columns))


def store(reading: Reading, writer: Job, target: Target) -> Stored:
    """The reading's job streams the logs, so another one writes. It is left to commit."""
    job = reading.job
    writer.variables |= job.variables
    replaced = _reopen(reading, writer, target) if target.exists else _start(writer)
    _store_unusable(reading, writer, target)
    has_motion = reading.has("heading", "speed")
    if target.exists:
        has_motion = "speed_mps" in str(job.con.sql(f"SELECT traj FROM {target.sql}").types[0])
    counts, trips = _store_batches(reading, writer, target, has_motion)
    if reading.usable and any(roles.is_trip_a_row or "trip_id" in roles.names for roles in reading.roles):
        writer.con.register("new_keys", job.table("trips/storing/new_keys"))
        run_on(writer, target.sql, "trips/storing/distinct_trip_ids")
    return Stored(dict(zip(OUTCOMES, counts.tolist(), strict=True)), trips - replaced)


def _start(writer: Job) -> int:
    """List the table, and clear what is left of any that had its name before."""
    for table in ("stpme_rejected_fixes", "stpme_seams"):
        writer.create(f"trips/{table}")
    writer.run("trips/stpme_trips_tables")
    return 0


def _reopen(reading: Reading, writer: Job, target: Target) -> int:
    """Take back the stored fixes that the new ones bear on, and return how many trips that removes."""
    job = reading.job
    ((earliest,),) = job.run("trips/storing/reopened").fetchall()
    if earliest is None:
        return 0
    stored_files = run_on(job, target.sql, "trips/storing/stored_fixes", earliest=earliest, files=len(reading.files))
    reading.files += [file for (file,) in stored_files.fetchall()]
    writer.con.register("reopened", job.con.table("reopened").to_arrow_table())
    replaced = {}
    for table in ("reopened_trips", "reopened_rejects"):
        replaced[table] = job.con.table(table).filter("is_replaced").select("row").to_arrow_table()
        writer.con.register(table, replaced[table])
    run_on(writer, target.sql, "trips/storing/remove_reopened", earliest=earliest)
    return len(replaced["reopened_trips"])


def _store_unusable(reading: Reading, writer: Job, target: Target) -> None:
    if reading.problems:
        job = reading.job
        job.run("trips/storing/unusable_fixes", files=reading.files)
        if target.exists:
            job.run("trips/storing/unusable_once")
        slot = Slot(writer, "new_rejects")
        for rejects in job.con.table("unusable_fixes").to_arrow_reader():
            slot.fill(pa.table(rejects))
            writer.run("trips/stpme_rejected_fixes")


def _store_batches(reading: Reading, writer: Job, target: Target, has_motion: bool) -> tuple[Ints, int]:
    """Write each batch while the next is judged. Return the count of each Outcome, and of the trips."""
    counts, trips, is_new = np.zeros(len(Outcome), np.int64), 0, not target.exists
    slots = [Slot(writer, name) for name in ("new_trips", "new_rejects", "new_seams")]
    reading.job.report("Cutting trips", 0)
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(lambda: None)
        for batch in batches(reading, with_motion=has_motion):
            tables = batch.trips(), batch.rejects(), batch.seams()
            writing.result()
            for slot, table in zip(slots, tables, strict=True):
                slot.fill(table)
            writing = thread.submit(_write, writer, target, is_new)
            counts, trips, is_new = counts + batch.counts(), trips + len(tables[0]), False
            reading.job.report("Cutting trips", counts.sum() / reading.usable)
        writing.result()
    return counts, trips


def _write(writer: Job, target: Target, is_new: bool) -> None:
    if is_new:
        run_on(writer, target.sql, "trips/trips")
    run_on(writer, target.sql, "trips/storing/add_trips")
    writer.run("trips/stpme_rejected_fixes")
    writer.run("trips/stpme_seams")
