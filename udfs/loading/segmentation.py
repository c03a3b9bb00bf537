"""Cleans a batch of logs and cuts it into trips. `segment` calls the other kernels in order.

It also lists resume points. A resume point lies between two trips, and a later load can cut the log again from there.
Its reach is the range of fixes around it that decide how the log is cut at that point. New fixes beyond the reach on
one side cannot change any trip on the other side.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Bytes, Floats, Ints, kernel
from stpme_db.udfs.loading.cleaning import count_zigzags, mark_duplicates, mark_jumps
from stpme_db.udfs.loading.cuts import Cuts, Link, Thresholds, cut_logs, longest_step
from stpme_db.udfs.loading.logs import NEIGHBOURS, Logs, Origin, Outcome, copy_kept

REACH_FIXES = 32  # a reach is twice `stop_s` plus this many fixes, which is more than cleaning and gaps look at
RESUME_SPACING_FIXES = 96


class Trips(NamedTuple):
    """One item for each trip. It has the kept fixes from the batch's row `first` to its row `last`."""

    first: Ints
    last: Ints
    fixes: Ints
    ending: Ints  # a Link
    silent_ts: Ints  # if the log ends on this trip and not at rest, the time after which the object is silent; or 0


class ResumePoints(NamedTuple):
    """One item for each resume point: the batch's rows of the fix after it, and of the two ends of its reach."""

    at: Ints
    reach_from: Ints
    reach_to: Ints


class Segmented(NamedTuple):
    outcomes: Bytes
    trips: Trips
    resume_points: ResumePoints
    zigzags: int  # see `count_zigzags`


def segment(logs: Logs, thresholds: Thresholds) -> Segmented:
    """Fixes that are only context get an outcome too, but are put in no trip."""
    size, scratch = len(logs.ts), np.empty(2 * NEIGHBOURS)
    outcomes, batch_rows = np.empty(size, np.uint8), np.arange(size)
    clean = deepcopy(logs)
    mark_duplicates(logs, outcomes)
    copy_kept(logs, batch_rows, outcomes, clean, batch_rows)
    zigzags = count_zigzags(clean)
    mark_jumps(clean, batch_rows, outcomes, scratch)
    copy_kept(clean, batch_rows, outcomes, clean, batch_rows)
    cuts = Cuts(np.empty(size, np.uint8), np.zeros(size, np.uint8))
    cut_logs(clean, thresholds, cuts, batch_rows, outcomes, scratch)
    trips = np.empty((len(Trips._fields), size), np.int64)
    points = np.empty((len(ResumePoints._fields), size // RESUME_SPACING_FIXES + 1), np.int64)
    trip_count = _list_trips(clean, thresholds, cuts, batch_rows, outcomes, Trips(*trips), scratch)
    point_count = _list_resume_points(clean, thresholds, cuts, batch_rows, ResumePoints(*points))
    return Segmented(outcomes, Trips(*trips[:, :trip_count]), ResumePoints(*points[:, :point_count]), zigzags)


@kernel
def _list_trips(
    logs: Logs, thresholds: Thresholds, cuts: Cuts, batch_rows: Ints, outcomes: Bytes, trips: Trips, scratch: Floats
) -> int:
    count = 0
    for log in range(len(logs.offsets) - 1):
        start = first = logs.offsets[log]
        stop = logs.offsets[log + 1]
        for i in range(first, stop):
            if cuts.links[i] == Link.JOINED:
                continue
            if outcomes[batch_rows[i]] == Outcome.KEPT and logs.origin[i] != Origin.CONTEXT:
                trips.first[count], trips.last[count], trips.fixes[count] = (
                    batch_rows[start],
                    batch_rows[i],
                    i + 1 - start,
                )
                trips.ending[count], trips.silent_ts[count] = cuts.links[i], 0
                if i == stop - 1 and not cuts.resting[i]:
                    trips.silent_ts[count] = logs.ts[i] + longest_step(logs, thresholds, first, stop, i, scratch)
                count += 1
            start = i + 1
    return count


@kernel
def _list_resume_points(logs: Logs, thresholds: Thresholds, cuts: Cuts, batch_rows: Ints, points: ResumePoints) -> int:
    count = 0
    for log in range(len(logs.offsets) - 1):
        previous = before = after = first = logs.offsets[log]
        stop = logs.offsets[log + 1]
        for i in range(first + 1, stop):
            if i - previous < RESUME_SPACING_FIXES or cuts.links[i - 1] == Link.JOINED:
                continue
            while logs.ts[before] < logs.ts[i - 1] - 2 * thresholds.stop:
                before += 1
            while after < stop and logs.ts[after] < logs.ts[i] + 2 * thresholds.stop:
                after += 1
            is_recut = logs.origin[i - 1] != Origin.CONTEXT and logs.origin[i] != Origin.CONTEXT
            if is_recut and before - REACH_FIXES >= first and after + REACH_FIXES < stop:
                points.at[count], previous = batch_rows[i], i
                points.reach_from[count] = batch_rows[before - REACH_FIXES]
                points.reach_to[count] = batch_rows[after + REACH_FIXES]
                count += 1
    return count
