"""Each object's latest trips: where they began and ended, and at what time of day."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.clock import DAY, Clock, local_times
from stpme_db.udfs.hashing import NO_OBJECT
from stpme_db.udfs.jit import Float32s, Floats, Int32s, Ints, kernel
from stpme_db.udfs.ordered import count_up_to

REMEMBERED = 64  # trips of each object; a multiple of LANES
END_LON, END_LAT, ORIGIN_LON, ORIGIN_LAT, DAY_SHARE, CELL = range(6)


class PastTrips(NamedTuple):
    """Each object's trips together, the latest first."""

    object_key: Ints
    cell: Int32s  # the number of the destination cell
    started_ts: Ints
    origin_lon: Floats
    origin_lat: Floats
    end_lon: Floats
    end_lat: Floats


class History(NamedTuple):
    """Past trips laid out for SIMD, with room to read REMEMBERED of them from any start."""

    cell: Int32s
    facts: Float32s  # a row for each of END_LON to CELL
    keys: Ints  # of the objects, sorted
    spans: Ints  # for each of those, the start and stop of its latest trips


def history_of(past: PastTrips, clock: Clock) -> History:
    local = local_times(clock, past.started_ts)
    facts = np.array([past.end_lon, past.end_lat, past.origin_lon, past.origin_lat, local % DAY / DAY, past.cell])
    keys, starts, counts = np.unique(past.object_key, return_index=True, return_counts=True)
    return History(
        np.pad(past.cell, (0, REMEMBERED)),
        np.pad(facts.astype(np.float32), ((0, 0), (0, REMEMBERED))),
        keys,
        np.column_stack([starts, starts + np.minimum(counts, REMEMBERED)]),
    )


def earlier_spans(past: PastTrips) -> Ints:
    """For each past trip, the start and stop of the trips that its object had made before it."""
    starts = np.arange(1, len(past.cell) + 1)
    objects_stops = np.append(np.flatnonzero(np.diff(past.object_key)) + 1, len(past.cell))
    stops = np.minimum(objects_stops[np.searchsorted(objects_stops, starts)], starts + REMEMBERED)
    return np.column_stack([starts, np.where(past.object_key == NO_OBJECT, starts, stops)])


@kernel
def find_spans(history: History, objects: Ints, spans: Ints) -> None:
    """For each object, the start and stop of its latest trips; an empty span if it is unknown."""
    for trip in range(len(objects)):
        found = count_up_to(history.keys, objects[trip]) - 1
        if found >= 0 and history.keys[found] == objects[trip]:
            spans[trip, 0], spans[trip, 1] = history.spans[found, 0], history.spans[found, 1]
        else:
            spans[trip, 0], spans[trip, 1] = 0, 0
