"""Nearest neighbours: the rival that a user would write. It answers with the ends of the most similar past moments."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.by_the_clock import validation_trips
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.jit import Bools, Floats, Ints
from stpme_db.udfs.rivals.neighbours import find_modes, geometric_medians
from stpme_db.udfs.trajectories import Trajectories

LOOK_BACK = 0.1  # of a typical trip's duration
ORIGIN_WEIGHT = 0.5
SIZES = (5, 10, 20, 40, 80)  # the numbers of neighbours to choose from
VALIDATION_MOMENTS = 3000


class Space(NamedTuple):
    """Where moments are compared: a flat map around a centre, and how far back in time a moment looks."""

    lon: float
    lat: float
    look_back_s: float

    def metres(self, lon: Floats, lat: Floats) -> Floats:
        """A row of (east, north) for each position."""
        east = ((lon - self.lon + 180) % 360 - 180) * np.cos(np.radians(self.lat))
        return np.column_stack([east, lat - self.lat]) * METRES_PER_DEGREE

    def degrees(self, metres: Floats) -> tuple[Floats, Floats]:
        east, north = metres.T / METRES_PER_DEGREE
        return (self.lon + east / np.cos(np.radians(self.lat)) + 180) % 360 - 180, self.lat + north

    def keys(self, trips: Trajectories, fixes: Ints) -> Floats:
        """A row for each of these fixes: its position, the position a while before it, and its trip's origin."""
        first = trips.offsets[np.searchsorted(trips.offsets, fixes, "right") - 1]
        metres, seconds = self.metres(trips.lon, trips.lat), _one_timeline(trips)
        before_s = np.maximum(seconds[fixes] - self.look_back_s, seconds[first])
        before = [np.interp(before_s, seconds, axis) for axis in metres.T]
        return np.column_stack([metres[fixes], *before, ORIGIN_WEIGHT * metres[first]])


class Moments(NamedTuple):
    """Fixes of finished trips, each with how its trip ended."""

    keys: Floats
    ends: Floats  # (east, north)
    left_s: Floats
    started_ts: Ints

    def take(self, rows: Ints | Bools) -> "Moments":
        return Moments(self.keys[rows], self.ends[rows], self.left_s[rows], self.started_ts[rows])


class Sizes(NamedTuple):
    """How many neighbours each kind of answer takes."""

    point: int
    first_guess: int
    time: int


class Answers(NamedTuple):
    point: Floats  # the geometric median of the neighbours' ends, which has the least mean miss
    first_guess: Floats  # the end with the most others near it, which is the likeliest hit
    left_s: Floats  # the median


class Neighbours:
    """A k-d tree of past moments."""

    def __init__(self, past: Moments, hit_m: float) -> None:
        from scipy.spatial import KDTree  # a large library that predicting does not need

        self.past, self.hit_m = past, hit_m
        self._tree = KDTree(past.keys, balanced_tree=False)

    def search(self, keys: Floats, k: int, threads: int = 1) -> Ints:
        """A row for each key: the numbers of its nearest past moments, the nearest first."""
        return self._tree.query(keys, min(k, self._tree.n), workers=threads)[1].reshape(len(keys), -1)

    def answer(self, nearest: Ints, sizes: Sizes) -> Answers:
        rows = len(nearest)
        points, modes = np.empty((rows, 2)), np.empty(rows, np.int64)
        geometric_medians(self.past.ends[nearest[:, : sizes.point]], points)
        find_modes(self.past.ends[nearest[:, : sizes.first_guess]], self.hit_m, modes)
        left_s = np.median(self.past.left_s[nearest[:, : sizes.time]], axis=1)
        return Answers(points, self.past.ends[nearest[np.arange(rows), modes]], left_s)

    def best_sizes(self, asked: Moments) -> Sizes:
        """For each kind of answer, the number of neighbours that does best on these moments."""
        nearest, errors = self.search(asked.keys, max(SIZES)), []
        for k in SIZES:
            point, first_guess, left_s = self.answer(nearest, Sizes(k, k, k))
            miss_m, first_miss_m = (np.linalg.norm(guess - asked.ends, axis=1) for guess in (point, first_guess))
            errors.append([miss_m.mean(), (first_miss_m > self.hit_m).mean(), np.abs(left_s - asked.left_s).mean()])
        return Sizes(*(SIZES[best] for best in np.argmin(errors, axis=0)))


def validated_sizes(past: Moments, hit_m: float) -> Sizes:
    """The numbers of neighbours that do best on the later of the past trips, when the others are searched."""
    held_out = validation_trips(past.started_ts)
    if not held_out.any():
        return Sizes(1, 1, 1)
    rows = np.flatnonzero(held_out)
    asked = past.take(rows[:: len(rows) // VALIDATION_MOMENTS + 1])
    return Neighbours(past.take(~held_out), hit_m).best_sizes(asked)


def moments_of(batches: Iterable[Trajectories], space: Space, every_s: float) -> Moments:
    """The fixes of finished trips, thinned to one in so many seconds, in an order that depends on the trips alone."""
    parts = []
    for trips in batches:
        fixes = _thinned(trips, every_s)
        trip = np.searchsorted(trips.offsets, fixes, "right") - 1
        first, last = trips.offsets[trip], trips.offsets[trip + 1] - 1
        ends, left_s = space.metres(trips.lon[last], trips.lat[last]), (trips.ts[last] - trips.ts[fixes]) / SECOND
        parts.append(Moments(space.keys(trips, fixes).round(1), ends, left_s, trips.ts[first]))
    moments = Moments(*map(np.concatenate, zip(*parts, strict=True)))
    return moments.take(np.lexsort([*moments.ends.T, moments.keys[:, 0], moments.left_s, moments.started_ts]))


def _thinned(trips: Trajectories, every_s: float) -> Ints:
    """The fixes that were a trip's newest at a tick of the clock. The last stays so for as long as the one before."""
    last = trips.offsets[1:] - 1
    until_ts = np.append(trips.ts[1:], 0)
    until_ts[last] = 2 * trips.ts[last] - trips.ts[last - 1]
    tick = every_s * SECOND
    return np.flatnonzero(np.ceil(trips.ts / tick) < np.ceil(until_ts / tick))


def _one_timeline(trips: Trajectories) -> Floats:
    """Seconds for each fix that rise through the whole batch, as if each trip began a second after the one before."""
    steps = np.diff(trips.ts, prepend=0)
    steps[trips.offsets[:-1]] = SECOND
    return np.cumsum(steps) / SECOND
