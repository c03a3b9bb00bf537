"""The job's logs, in order and a batch at a time, through the kernels that clean and cut them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyRelation, StarExpression
from numpy.typing import NDArray

from stpme_db.loading.checks import refuse_mixed_objects
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.reading import Reading
from stpme_db.udfs.arrow_out import lists, structs, timestamps
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.cuts import Link, Thresholds
from stpme_db.udfs.loading.judging import judge
from stpme_db.udfs.loading.logs import OUTCOMES, RULES, Logs, Origin, Outcome, Rule

BATCH_FIXES = 1 << 17
SORTED_FIXES, MOST_RANGES = 700_000, 25
MOST_FIXES_UNCUT = 5_000_000
MOTION = ["heading_deg", "speed_mps"]


class Batch:
    """Fixes in the order of their logs, and the judgement on those that later fixes cannot change."""

    def __init__(self, fixes: pa.RecordBatch, thresholds: Thresholds, files: pa.Array, *, is_last: bool) -> None:
        self._fixes, self._files = fixes, files
        columns = (np.require(fixes[name].to_numpy(), requirements="W") for name in Logs._fields[1:])
        self._logs = logs = Logs(_log_offsets(fixes), *columns)
        self._outcomes, self._trips, self._seams, self.zigzags = judge(logs, thresholds)
        self._end = self._carry_from = len(fixes) if is_last else int(logs.offsets[-2])
        if not is_last and len(self._seams.at) and self._seams.at[-1] > self._end:
            self._end += int(np.searchsorted(logs.ts[self._end :], logs.ts[self._seams.at[-1]]))  # with its repeats
            self._carry_from = int(self._seams.reach_from[-1])
        self._is_judged = logs.origin != Origin.SETTLED
        self._is_judged[self._end :] = False

    def carried(self) -> pa.RecordBatch:
        """The fixes that the next batch must start with: the last log's, from its last seam."""
        origin = self._logs.origin[self._carry_from :].copy()
        origin[: self._end - self._carry_from] = Origin.SETTLED
        rest = self._fixes.slice(self._carry_from)
        return rest.set_column(rest.schema.get_field_index("origin"), "origin", pa.array(origin))

    def counts(self) -> NDArray[np.int64]:
        """How many new fixes have each Outcome."""
        is_new = self._logs.origin[: self._end] == Origin.NEW
        return np.bincount(self._outcomes[: self._end][is_new], minlength=len(Outcome))

    def trips(self) -> pa.Table:
        logs = self._logs
        first, last, sizes, ending, silent_ts = (of[self._trips.last < self._end] for of in self._trips)
        kept, rule = np.flatnonzero(self._is_judged & (self._outcomes == Outcome.KEPT)), logs.rule[first]
        rule = np.where(rule >= Rule.TRIP_ID, logs.rule[last], rule)  # the last word on whether it is finished
        fields = {"ts": timestamps(logs.ts[kept]), "lon": logs.lon[kept], "lat": logs.lat[kept]}
        fields |= {name: values.cast(pa.float64()) for name, values in self._motion(kept).items()}
        ends_with_log = (ending == Link.LOG_ENDS) & ((rule == Rule.TRIP_ID) | (rule == Rule.TRACK))
        return pa.table(
            self._ids(first)
            | {
                "traj": lists(np.append(0, np.cumsum(sizes)), structs(**fields)),
                "finished": ((ending == Link.ARRIVED) | ends_with_log) & (rule != Rule.UNFINISHED),
                "start_ts": timestamps(logs.ts[first]),
                "end_ts": timestamps(logs.ts[last]),
                "rule": pa.array(RULES).take(rule),
                "file": self._files.take(self._fixes["file"].take(last)),
                "ends_log": ending == Link.LOG_ENDS,
                "silent_ts": timestamps(silent_ts),
            }
        )

    def rejects(self) -> pa.Table:
        logs, outcomes = self._logs, self._outcomes
        rows = np.flatnonzero(self._is_judged & (outcomes != Outcome.KEPT))
        is_final = outcomes[rows] == Outcome.DUPLICATE
        return pa.table(
            self._ids(rows)
            | self._motion(rows)
            | {
                "file": pa.DictionaryArray.from_arrays(self._fixes["file"].take(rows), self._files),
                "reason": pa.DictionaryArray.from_arrays(outcomes[rows], OUTCOMES),
                "ts": timestamps(logs.ts[rows]),
                "lon": logs.lon[rows],
                "lat": logs.lat[rows],
                "rule": pa.DictionaryArray.from_arrays(pa.array(logs.rule[rows], mask=is_final), RULES),
            }
        )

    def seams(self) -> pa.Table:
        ts, starts = self._logs.ts, self._logs.offsets[:-1]
        starts = starts[self._is_judged[starts]]
        at, reach_from, reach_to = (np.append(of, starts) for of in self._seams)
        is_start = np.arange(len(at)) >= len(self._seams.at)
        return pa.table(
            {
                "object_id": self._fixes["object_id"].take(at),
                "trip_key": self._fixes["trip_key"].take(at),
                "ts": timestamps(ts[at]),
                "reach_from": timestamps(pa.array(ts[reach_from], mask=is_start)),
                "reach_to": timestamps(pa.array(ts[reach_to], mask=is_start)),
            }
        )

    def _ids(self, rows: NDArray[Any]) -> dict[str, Any]:
        keys = self._fixes["trip_key"].take(rows)
        return {
            "object_id": self._fixes["object_id"].take(rows),
            "source_trip_id": pc.if_else(pc.equal(keys, ""), None, keys),
        }

    def _motion(self, rows: NDArray[Any]) -> dict[str, pa.Array]:
        return {name: self._fixes[name].take(rows) for name in MOTION if name in self._fixes.schema.names}


def batches(reading: Reading, *, with_motion: bool, keeps_short_trips: bool = False) -> Iterator[Batch]:
    """The job's cursor is busy until the last one has been taken."""
    zigzags = clashes = 0
    for batch in _batches(reading, with_motion, keeps_short_trips):
        zigzags, clashes = zigzags + batch.zigzags, clashes + batch.counts()[Outcome.SAME_TIME_ELSEWHERE]
        yield batch
    refuse_mixed_objects(reading.roles, reading.usable, zigzags, clashes)


def _batches(reading: Reading, with_motion: bool, keeps_short_trips: bool) -> Iterator[Batch]:
    thresholds, files = _thresholds(reading.options, keeps_short_trips), pa.array(reading.files, pa.string())
    waiting: list[pa.RecordBatch] = []
    columns = StarExpression(exclude=[] if with_motion else MOTION)
    for fixes in (fixes for sort in _sorts(reading) for fixes in sort.select(columns).to_arrow_reader(BATCH_FIXES)):
        if len(waiting) > 1 or (waiting and len(waiting[0]) >= BATCH_FIXES):
            batch = Batch(pa.concat_batches(waiting), thresholds, files, is_last=False)
            yield batch
            waiting = [batch.carried()]
            if len(waiting[0]) > MOST_FIXES_UNCUT:
                raise UsageError(
                    f"{waiting[0]['object_id'][0]} has a trip of over {MOST_FIXES_UNCUT:,} fixes, which is the limit; "
                    "cut it with trip_rule := 'stops' or a shorter stop_s"
                )
        waiting.append(fixes)
    if waiting:
        yield Batch(pa.concat_batches(waiting), thresholds, files, is_last=True)


def _sorts(reading: Reading) -> Iterator[DuckDBPyRelation]:
    """DuckDB sorts in memory as far as it is allowed to, so it gets a range of objects at a time.

    Each range costs a scan, and for very many fixes one sort that spills is quicker.
    """
    job, starts = reading.job, []
    if reading.usable > MOST_RANGES * SORTED_FIXES:
        yield query(job, "trips/cutting/grouped_fixes")
        return
    if reading.usable > SORTED_FIXES:
        starts = job.table("trips/cutting/object_ranges", size=SORTED_FIXES, every=1000)[0].to_pylist()
    for low, high in pairwise(["", *starts, None]):
        yield query(job, "trips/cutting/ordered_fixes", low=low, high=high)


def _thresholds(options: LoadOptions, keeps_short_trips: bool) -> Thresholds:
    stop, gap = max(int(options.stop_s * SECOND), 1), int((options.gap_s or 0) * SECOND)
    return Thresholds(stop, float(options.stop_m), gap, keeps_short_trips)


def _log_offsets(fixes: pa.RecordBatch) -> NDArray[np.int64]:
    differs = [pc.not_equal(fixes[name][1:], fixes[name][:-1]) for name in ("object_id", "trip_key")]
    starts = pc.indices_nonzero(pc.or_(*differs)).to_numpy().astype(np.int64) + 1
    return np.concatenate([[0], starts, [len(fixes)]])
