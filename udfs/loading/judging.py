"""A batch of logs, cleaned and cut: what becomes of each fix, the trips, and the seams.

A seam is a place between trips from which a log can be taken up again. Its reach is the fixes around it that bear
on its two sides: new fixes beyond the reach on one side change nothing on the other.
"""

from copy import deepcopy
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Bytes, Floats, Ints, kernel
from stpme_db.udfs.loading.cleaning import count_zigzags, mark_jumps, mark_repeats
from stpme_db.udfs.loading.cuts import Cuts, Link, Thresholds, cut_logs, longest_step
from stpme_db.udfs.loading.logs import NEIGHBOURS, Logs, Origin, Outcome, copy_kept

REACH_FIXES = 32  # beyond twice the length of a stop; cleaning and gaps together look at fewer
SEAM_SPACING_FIXES = 96


class Trips(NamedTuple):
    """For each trip. `first` and `last` are places in the batch, and the kept fixes between them are the trip's."""

    first: Ints
    last: Ints
    fixes: Ints
    ending: Ints  # a Link
    silent_ts: Ints  # if the log ends on this trip and not at rest, the time after which the object is silent; or 0


class Seams(NamedTuple):
    """For each seam, the places in the batch of the fix after it, and of the two ends of its reach."""

    at: Ints
    reach_from: Ints
    reach_to: Ints


class Judged(NamedTuple):
    outcomes: Bytes
    trips: Trips
    seams: Seams
    zigzags: int


def judge(logs: Logs, thresholds: Thresholds) -> Judged:
    """Settled fixes get an outcome too, but are in no trip."""
    size, scratch = len(logs.ts), np.empty(2 * NEIGHBOURS)
    outcomes, places = np.empty(size, np.uint8), np.arange(size)
    clean = deepcopy(logs)
    mark_repeats(logs, outcomes)
    copy_kept(logs, places, outcomes, clean, places)
    zigzags = count_zigzags(clean)
    mark_jumps(clean, places, outcomes, scratch)
    copy_kept(clean, places, outcomes, clean, places)
    cuts = Cuts(np.empty(size, np.uint8), np.zeros(size, np.uint8))
    cut_logs(clean, thresholds, cuts, places, outcomes, scratch)
    trips = np.empty((len(Trips._fields), size), np.int64)
    seams = np.empty((len(Seams._fields), size // SEAM_SPACING_FIXES + 1), np.int64)
    trip_count = _list_trips(clean, thresholds, cuts, places, outcomes, Trips(*trips), scratch)
    seam_count = _list_seams(clean, thresholds, cuts, places, Seams(*seams))
    return Judged(outcomes, Trips(*trips[:, :trip_count]), Seams(*seams[:, :seam_count]), zigzags)


@kernel
def _list_trips(
    logs: Logs, thresholds: Thresholds, cuts: Cuts, places: Ints, outcomes: Bytes, trips: Trips, scratch: Floats
) -> int:
    count = 0
    for log in range(len(logs.offsets) - 1):
        start = first = logs.offsets[log]
        stop = logs.offsets[log + 1]
        for i in range(first, stop):
            if cuts.links[i] == Link.JOINED:
                continue
            if outcomes[places[i]] == Outcome.KEPT and logs.origin[i] != Origin.SETTLED:
                trips.first[count], trips.last[count], trips.fixes[count] = places[start], places[i], i + 1 - start
                trips.ending[count], trips.silent_ts[count] = cuts.links[i], 0
                if i == stop - 1 and not cuts.resting[i]:
                    trips.silent_ts[count] = logs.ts[i] + longest_step(logs, thresholds, first, stop, i, scratch)
                count += 1
            start = i + 1
    return count


@kernel
def _list_seams(logs: Logs, thresholds: Thresholds, cuts: Cuts, places: Ints, seams: Seams) -> int:
    count = 0
    for log in range(len(logs.offsets) - 1):
        previous = before = after = first = logs.offsets[log]
        stop = logs.offsets[log + 1]
        for i in range(first + 1, stop):
            if i - previous < SEAM_SPACING_FIXES or cuts.links[i - 1] == Link.JOINED:
                continue
            while logs.ts[before] < logs.ts[i - 1] - 2 * thresholds.stop:
                before += 1
            while after < stop and logs.ts[after] < logs.ts[i] + 2 * thresholds.stop:
                after += 1
            judged = logs.origin[i - 1] != Origin.SETTLED and logs.origin[i] != Origin.SETTLED
            if judged and before - REACH_FIXES >= first and after + REACH_FIXES < stop:
                seams.at[count], previous = places[i], i
                seams.reach_from[count] = places[before - REACH_FIXES]
                seams.reach_to[count] = places[after + REACH_FIXES]
                count += 1
    return count
