"""The arrays that a method fills in, one row for each trajectory. Times count from its last fix."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Floats, Ints

COVERAGE = 0.8  # how often a radius, or an earliest and a latest time, hold the truth
NO_CELL = -1


class Ranking(NamedTuple):
    """The k likeliest cells, likeliest first. NO_CELL in the first column says that there is no answer."""

    cell: Ints  # the cell's number in its grid
    lon: Floats
    lat: Floats
    probability: Floats
    seconds: Floats


class Arrivals(NamedTuple):
    """The point with the least expected miss, and the time. NaN in `lon` says that there is no answer."""

    lon: Floats
    lat: Floats
    radius_m: Floats
    seconds: Floats
    earliest_s: Floats
    latest_s: Floats


def empty_ranking(rows: int, k: int) -> Ranking:
    shape = rows, k
    return Ranking(np.empty(shape, np.int64), np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape))


def empty_arrivals(rows: int) -> Arrivals:
    return Arrivals(*map(np.empty, [rows] * len(Arrivals._fields)))
