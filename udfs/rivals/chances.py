"""From one trip's chances of ending in each cell to its row of the answers."""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import NO_CELL, Arrivals, Ranking
from stpme_db.udfs.grid import Places
from stpme_db.udfs.jit import Float32s, Floats, Ints, kernel
from stpme_db.udfs.least_miss import least_miss
from stpme_db.udfs.markov import DEVIATIONS, RADIUS_HOLDS, seconds_left
from stpme_db.udfs.ordered import sort_pairs

FEW = 16  # so many of the likeliest are picked out; for more, all are sorted


class Chances(NamedTuple):
    """Working space for one trip at a time. `chance` and `log_s` are by cell, and count for the cells `listed`."""

    listed: Ints
    chance: Floats
    log_s: Floats  # the mean of ln(1 + seconds) from entering the trip's present cell until it ends there
    keys: Floats
    plane: Float32s


class Found(NamedTuple):
    """What goes with a trip's chances."""

    listed: int  # how many cells are; none where there is no answer
    variance: float  # of ln(1 + seconds), among trips that end in one cell
    spent_s: float  # in the present cell


def empty_chances(cells: int) -> Chances:
    listed = np.empty(cells + 1, np.int64)  # a kernel writes a cell at the end before it knows whether to keep it
    return Chances(listed, np.zeros(cells), np.zeros(cells), np.empty(cells), np.empty((4, cells), np.float32))


@kernel
def _likeliest_first(chances: Chances, count: int, k: int) -> None:
    """Write the k likeliest of the listed cells over the start of the list."""
    listed, keys = chances.listed, chances.keys
    if k > FEW:
        for i in range(count):
            keys[i] = -chances.chance[listed[i]]
        sort_pairs(keys[:count], listed[:count])
        return
    for i in range(count):
        cell, at = listed[i], min(i, k)
        key = -chances.chance[cell]
        while at > 0 and key <= keys[at - 1] and (key < keys[at - 1] or cell < listed[at - 1]):
            if at < k:
                keys[at], listed[at] = keys[at - 1], listed[at - 1]
            at -= 1
        if at < k:
            keys[at], listed[at] = key, cell


@kernel
def write_ranking(chances: Chances, found: Found, ranking: Ranking, trip: int) -> None:
    (count, _, spent_s), k = found, ranking.cell.shape[1]
    _likeliest_first(chances, count, k)
    for rank in range(min(count, k)):
        cell = chances.listed[rank]
        ranking.cell[trip, rank], ranking.probability[trip, rank] = cell, chances.chance[cell]
        ranking.seconds[trip, rank] = seconds_left(chances.log_s[cell], spent_s)
        ranking.lon[trip, rank] = ranking.earliest_s[trip, rank] = ranking.latest_s[trip, rank] = math.nan
    for rank in range(count, k):
        ranking.cell[trip, rank], ranking.probability[trip, rank], ranking.seconds[trip, rank] = NO_CELL, 0.0, 0.0


@kernel
def write_arrival(chances: Chances, found: Found, places: Places, arrivals: Arrivals, trip: int) -> None:
    """The point with the least expected miss, and log-normal bounds on the time."""
    count, variance, spent_s = found
    if count == 0:
        arrivals.lon[trip] = arrivals.seconds[trip] = arrivals.earliest_s[trip] = arrivals.latest_s[trip] = math.nan
        return
    total = first = second = 0.0
    for i, cell in enumerate(chances.listed[:count]):
        chance, log_s = chances.chance[cell], chances.log_s[cell]
        chances.keys[i] = chance
        total, first, second = total + chance, first + chance * log_s, second + chance * log_s * log_s
    point = least_miss(places, chances.listed[:count], chances.keys, chances.plane, RADIUS_HOLDS)
    arrivals.lon[trip], arrivals.lat[trip], arrivals.radius_m[trip] = point
    log_s = first / total
    margin = DEVIATIONS * math.sqrt(max(variance + second / total - log_s * log_s, 0.0))
    arrivals.seconds[trip] = seconds_left(log_s, spent_s)
    arrivals.earliest_s[trip] = seconds_left(log_s - margin, spent_s)
    arrivals.latest_s[trip] = seconds_left(log_s + margin, spent_s)
    arrivals.arrived[trip] = math.nan
