"""Where a load overlaps the earlier ones: files read before, fixes stored already, and logs that go on.

`job` reads the stored tables as they were last committed, so it sees no migration that `writer` has just made. A
table that a migration changes, as one does stpme_loaded_files, must therefore be read through `writer`.
"""

from dataclasses import dataclass

import pyarrow as pa

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.loading.cleaning import Fixes
from stpme_db.loading.options import READING_OPTIONS, options_as_text
from stpme_db.loading.target import ADVICE, Target, earlier_fixes
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import UsageError

OVERLAP = SqlFile("trips/overlap")


@dataclass(frozen=True)
class Reopened:
    """The stored parts of logs that are cut again together with the new fixes."""

    fixes: Table  # on the reading job
    files: tuple[str, ...]  # that those came from, numbered after the source's own
    earliest: int  # no stored row before this time is affected
    logs: pa.Table  # see the step reopened_logs
    replaced_trips: pa.Table  # row ids in the table of trips
    replaced_rejects: pa.Table  # row ids in stpme_rejected_fixes


@dataclass(frozen=True)
class Overlap:
    new_files: Table  # on the writing job: the rows for stpme_loaded_files
    already_loaded: int = 0  # the fixes that were dropped because the table has them
    finished_trips: pa.Table | None = None  # those that the source calls finished, if it has a column for that
    reopened: Reopened | None = None


def resolve_overlap(job: Job, writer: Job, fixes: Fixes, target: Target) -> Overlap:
    """Delete from `fixes` those that the table has, and fetch the stored fixes near the others. Nothing is stored."""
    new_files = writer.view_of(_describe_files(job, fixes))
    if not target.is_added_to:
        return Overlap(new_files)
    # A file that is read in two ways would be stored twice, or not corrected.
    for file, (then, now) in writer.rows(OVERLAP.read_otherwise, new_files=new_files, trips_table=target.key):
        raise UsageError(f"{file} is in {target.given_name} already with {then}, and this load has {now}; {ADVICE}")

    ((first_ts, last_ts),) = job.rows(OVERLAP.span, usable_fixes=fixes.usable)
    if fixes.has_made_up_trip_ids and writer.row(OVERLAP.oldest_format, trips_table=target.key)["format_version"] == 1:
        earlier = earlier_fixes(job, target, fixes.parsed, first_ts, last_ts)
        job.run(OVERLAP.take_format_1_trip_ids, fixes=fixes.parsed, usable_fixes=fixes.usable, earlier_fixes=earlier)
    finished = job.arrow(OVERLAP.finished_trips, usable_fixes=fixes.usable) if fixes.has("finished") else None

    end_of_minute = None if last_ts is None else last_ts + 60 * SECOND  # for times that are cut to minutes
    earlier = earlier_fixes(job, target, fixes.parsed, first_ts, end_of_minute)
    ((dropped,),) = job.rows(
        OVERLAP.drop_already_loaded, fixes=fixes.parsed, utc_fixes=fixes.in_utc, earlier_fixes=earlier
    )
    return Overlap(new_files, dropped, finished, _reopen(job, fixes, target))


def _describe_files(job: Job, fixes: Fixes) -> pa.Table:
    return job.arrow(
        OVERLAP.new_files,
        fixes=fixes.parsed,
        options=options_as_text(fixes.source.options, READING_OPTIONS),
        files=[file.path for file in fixes.files],
        objects=[file.object_id for file in fixes.files],
        layouts=[text for layout in fixes.layouts for text in [str(layout.roles)] * len(layout.files)],
        date_orders=[file.layout.date_order for file in fixes.files],
    )


def _reopen(job: Job, fixes: Fixes, target: Target) -> Reopened | None:
    logs = job.make(OVERLAP.reopened_logs, usable_fixes=fixes.usable, trips_table=target.key)
    earliest = job.row(OVERLAP.earliest_reopened, reopened_logs=logs)["earliest"]
    if earliest is None:
        return None
    trips = job.make(OVERLAP.reopened_trips, trips=target.table, reopened_logs=logs, earliest=earliest)
    rejects = job.make(OVERLAP.reopened_rejects, reopened_logs=logs, earliest=earliest, trips_table=target.key)
    old_fixes = job.make(OVERLAP.reopened_fixes, trips=target.table, reopened_trips=trips, reopened_rejects=rejects)
    files = job.make(OVERLAP.stored_files, reopened_fixes=old_fixes, new_files=len(fixes.files))
    return Reopened(
        fixes=job.make(OVERLAP.stored_fixes, reopened_fixes=old_fixes, stored_files=files, reopened_logs=logs),
        files=tuple(file for (file,) in job.rows(OVERLAP.stored_file_names, stored_files=files)),
        earliest=earliest,
        logs=job.con.table(logs.name).to_arrow_table(),
        replaced_trips=job.arrow(OVERLAP.replaced_rows, reopened=trips),
        replaced_rejects=job.arrow(OVERLAP.replaced_rows, reopened=rejects),
    )
