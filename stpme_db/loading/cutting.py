"""The stage "cut": sorts the fixes into logs, and has the kernels clean and cut those a batch at a time."""

from collections.abc import Iterator
from itertools import pairwise

import pyarrow as pa
from duckdb import DuckDBPyRelation, StarExpression

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile
from stpme_db.loading.batches import MOTION, Batch
from stpme_db.loading.checks import refuse_mixed_objects
from stpme_db.loading.cleaning import Fixes
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.overlap import Reopened
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.cuts import Thresholds
from stpme_db.udfs.loading.logs import Outcome

CUTTING = SqlFile("trips/cutting")
BATCH_FIXES = 1 << 17
SORTED_FIXES, MOST_RANGES = 700_000, 25
MOST_FIXES_UNCUT = 5_000_000


def cut(
    job: Job, fixes: Fixes, reopened: Reopened | None = None, *, with_motion: bool, keeps_short_trips: bool = False
) -> Iterator[Batch]:
    """Nothing runs until the first batch is taken. The job's cursor is then busy until the last one has been."""
    thresholds = _thresholds(fixes.source.options, keeps_short_trips)
    files = pa.array([*(file.path for file in fixes.files), *(reopened.files if reopened else ())], pa.string())
    columns = StarExpression(exclude=[] if with_motion else MOTION)
    sorts = _sorts(job, fixes, reopened)
    chunks = (chunk for sort in sorts for chunk in sort.select(columns).to_arrow_reader(BATCH_FIXES))
    zigzags = clashes = 0
    for batch in _batches(chunks, thresholds, files):
        zigzags, clashes = zigzags + batch.zigzags, clashes + batch.counts()[Outcome.SAME_TIME_ELSEWHERE]
        yield batch
    refuse_mixed_objects([layout.roles for layout in fixes.layouts], fixes.usable_count, zigzags, clashes)


def _sorts(job: Job, fixes: Fixes, reopened: Reopened | None) -> Iterator[DuckDBPyRelation]:
    """Queries that together give all fixes in the order of their logs.

    DuckDB sorts in as much memory as it is allowed, so it gets a range of objects at a time. Each range costs a scan,
    and for very many fixes one sort that spills to disk is quicker.
    """
    all_fixes, starts = fixes.usable, []
    if reopened:
        all_fixes = job.make(CUTTING.with_stored_fixes, usable_fixes=fixes.usable, stored_fixes=reopened.fixes)
    if fixes.usable_count > MOST_RANGES * SORTED_FIXES:
        yield job.query(CUTTING.sorted_by_hash, all_fixes=all_fixes)
        return
    if fixes.usable_count > SORTED_FIXES:
        starts = [
            start for (start,) in job.rows(CUTTING.object_ranges, fixes=fixes.parsed, size=SORTED_FIXES, every=1000)
        ]
    for low, high in pairwise(["", *starts, None]):
        job.run(CUTTING.choose_range, low=low, high=high)
        yield job.query(CUTTING.sorted_range, all_fixes=all_fixes)


def _batches(chunks: Iterator[pa.RecordBatch], thresholds: Thresholds, files: pa.Array) -> Iterator[Batch]:
    """A batch is cut only once the next chunk has come, which shows that it is not the last."""
    waiting: list[pa.RecordBatch] = []
    for chunk in chunks:
        if len(waiting) > 1 or (waiting and len(waiting[0]) >= BATCH_FIXES):
            batch = Batch(pa.concat_batches(waiting), thresholds, files, is_last=False)
            yield batch
            waiting = [batch.carried()]
            if len(waiting[0]) > MOST_FIXES_UNCUT:
                raise UsageError(
                    f"{waiting[0]['object_id'][0]} has a trip of over {MOST_FIXES_UNCUT:,} fixes, which is the limit; "
                    "cut it with trip_rule := 'stops' or a shorter stop_s"
                )
        waiting.append(chunk)
    if waiting:
        yield Batch(pa.concat_batches(waiting), thresholds, files, is_last=True)


def _thresholds(options: LoadOptions, keeps_short_trips: bool) -> Thresholds:
    stop, gap = max(int(options.stop_s * SECOND), 1), int((options.gap_s or 0) * SECOND)
    return Thresholds(stop, float(options.stop_m), gap, keeps_short_trips)
