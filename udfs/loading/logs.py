"""Logs, and what can become of their fixes.

A log is the fixes of one object in time order, or of one object under one trip id. Every judgement on a fix looks
only at the fixes near it in its log, never at the data as a whole. That is why the trips are the same whether a
log is loaded at once or piece by piece.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from stpme_db.udfs.geo import METRES_PER_DEGREE, wrap_lon
from stpme_db.udfs.jit import Bytes, Floats, Ints, inlined, inner_kernel, kernel

NEIGHBOURS = 7  # the steps on each side from which a usual speed or interval is taken


class Rule(IntEnum):
    """What cuts a log into trips at a fix. In SQL, each is its name in lower case."""

    STOPS = 0
    TRACK = 1  # stops too, but the end of the log is the end of a trip
    OCCUPIED = 2
    TRIP_ID = 3
    UNFINISHED = 4  # a trip id, on a trip that the source says is not finished
    NO_TRIP = 5  # vacant, or without a trip id where others have one


class Origin(IntEnum):
    SETTLED = 0  # stored, and here only for its neighbours to be judged by
    STORED = 1  # stored, and to be judged again
    NEW = 2


class Outcome(IntEnum):
    """What becomes of a fix. Users see each as its name in lower case."""

    KEPT = 0
    STOPPED = 1
    BETWEEN_TRIPS = 2
    TRIP_TOO_SHORT = 3
    IMPOSSIBLE_JUMP = 4
    DUPLICATE = 5
    SAME_TIME_ELSEWHERE = 6


RULES = [rule.name.lower() for rule in Rule]
OUTCOMES = [outcome.name.lower().replace("_", " ") for outcome in Outcome]


class Logs(NamedTuple):
    """Log i is the fixes `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    ts: Ints
    lon: Floats
    lat: Floats
    rule: Bytes
    origin: Bytes


@inlined
def apart_m(logs: Logs, fix: int, other: int) -> float:
    """The distance between two fixes on a flat map, which is close enough to compare with a threshold."""
    lat = (logs.lat[fix] + logs.lat[other]) / 180  # in right angles
    cosine = (1 - lat * lat) * (1 - 0.2244 * lat * lat)  # to within 2%, in a tenth of the time
    east, north = wrap_lon(logs.lon[other] - logs.lon[fix]) * cosine, logs.lat[other] - logs.lat[fix]
    return METRES_PER_DEGREE * math.sqrt(east * east + north * north)


@inner_kernel
def lower_median(values: Floats, count: int) -> float:
    """Of the first few values, which it sorts; 0 if there are none."""
    for i in range(1, count):
        while i and values[i - 1] > values[i]:
            values[i - 1], values[i] = values[i], values[i - 1]
            i -= 1
    return values[(count - 1) // 2] if count else 0.0


@kernel
def copy_kept(logs: Logs, places: Ints, outcomes: Bytes, kept: Logs, kept_places: Ints) -> None:
    """Copy the fixes that are still kept, with their places among the outcomes. `kept` may be `logs`."""
    start = end = 0
    for log in range(1, len(logs.offsets)):
        for i in range(start, logs.offsets[log]):
            if outcomes[places[i]] == Outcome.KEPT:
                kept.ts[end], kept.lon[end], kept.lat[end] = logs.ts[i], logs.lon[i], logs.lat[i]
                kept.rule[end], kept.origin[end], kept_places[end] = logs.rule[i], logs.origin[i], places[i]
                end += 1
        start, kept.offsets[log] = logs.offsets[log], end
