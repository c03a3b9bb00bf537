"""Training examples: finished trips cut short at a random share of their duration."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.geo import METRES_PER_DEGREE, metres_per_degree_east, wrap_lon
from stpme_db.udfs.jit import Ints, Records, kernel, read_only
from stpme_db.udfs.stpme_plus.features import Features, Setting, features_of
from stpme_db.udfs.trajectories import Trajectories

THINNED = 25  # in 100 examples, those that lose fixes, as if sampled more slowly
BETWEEN_FIXES = 4  # and those that end between two fixes, as if sampled faster
IRRATIONAL_STEPS = np.array([[(5**0.5 - 1) / 2], [2**0.5 - 1]])

# What came of an example: the way left to go, in metres east and north, and the share of the trip that was done.
OUTCOME = np.dtype([("trip", "i8"), ("x", "f8"), ("y", "f8"), ("seconds", "f8"), ("done", "f8")])


class Examples(NamedTuple):
    features: Features
    outcomes: Records


class Course:
    """An endless, fixed series of examples from some of the trips: each in turn, cut at well-spread shares."""

    def __init__(self, setting: Setting, trips: Trajectories, among: range) -> None:
        self.trips = len(among)
        self._setting, self._fixes, self._first = setting, trips, among.start
        self._phases = np.random.default_rng(0).random((2, len(among)))
        widest = max(setting.scales.trip_s / 3 / setting.scales.gap_s, 1)
        slower = np.geomspace(1, widest, THINNED).round().astype(np.int64)
        self._strides = np.append(slower, np.repeat([0, 1], [BETWEEN_FIXES, 100 - THINNED - BETWEEN_FIXES]))

    def examples(self, start: int, count: int) -> Examples:
        passes, chosen = np.divmod(np.arange(start, start + count), self.trips)
        turns = self._phases.take(chosen, axis=1) + passes * IRRATIONAL_STEPS
        done, luck = turns - np.floor(turns)
        chosen, offsets = chosen + self._first, self._fixes.offsets
        room = (offsets[chosen + 1] - offsets[chosen]).sum()
        prefixes = Trajectories(np.zeros(count + 1, np.int64), np.empty(room, np.int64), np.empty(room), np.empty(room))
        outcomes = np.empty(count, OUTCOME)
        outcomes["trip"], outcomes["done"] = chosen, done
        _cut(self._fixes, self._strides[(luck * len(self._strides)).astype(np.int64)], prefixes, outcomes)
        return Examples(features_of(self._setting, Trajectories(*map(read_only, prefixes))), outcomes)


@kernel
def _cut(trips: Trajectories, strides: Ints, prefixes: Trajectories, outcomes: Records) -> None:
    """Copy each outcome's trip up to its share done, and fill in the rest.

    Fixes are kept at that stride back from the last. A stride of 0 keeps all, and adds one at the very moment.
    """
    (offsets, ts, lon, lat), end = trips, 0
    for example in range(len(outcomes)):
        outcome, stride = outcomes[example], strides[example]
        first, goal = offsets[outcome["trip"]], offsets[outcome["trip"] + 1] - 1
        now, i = ts[first] + int(outcome["done"] * (ts[goal] - ts[first])), first
        while i + 1 < goal and ts[i + 1] <= now:
            i += 1
        fix, step = first, (i - first - 1) % stride + 1 if stride > 1 else 1
        while fix <= i:
            prefixes.ts[end], prefixes.lon[end], prefixes.lat[end] = ts[fix], lon[fix], lat[fix]
            end, fix, step = end + 1, fix + step, max(stride, 1)
        if stride == 0 and ts[i] < now:
            share = (now - ts[i]) / (ts[i + 1] - ts[i])
            prefixes.lon[end] = wrap_lon(lon[i] + share * wrap_lon(lon[i + 1] - lon[i]))
            prefixes.ts[end], prefixes.lat[end] = now, lat[i] + share * (lat[i + 1] - lat[i])
            end += 1
        prefixes.offsets[example + 1] = end
        outcome["x"] = wrap_lon(lon[goal] - prefixes.lon[end - 1]) * metres_per_degree_east(prefixes.lat[end - 1])
        outcome["y"] = (lat[goal] - prefixes.lat[end - 1]) * METRES_PER_DEGREE
        outcome["seconds"] = (ts[goal] - prefixes.ts[end - 1]) / SECOND
