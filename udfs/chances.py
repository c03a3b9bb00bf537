"""What a counting method (stpme, markov2, matching or subsyn) finds for one trip, before any calibration."""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.grid import OUTSIDE
from stpme_db.udfs.jit import Float32s, Floats, Ints, kernel
from stpme_db.udfs.least_miss import empty_plane

ENOUGH_CHANCE = 0.98  # the point and the radius are taken from cells that hold at least this much
RADIUS_HOLDS = 0.7  # the probability within a radius: less than COVERAGE, since smoothing widens the tails
SPARE = 2  # cells that a method lists beyond the k asked for, since calibration looks at the three likeliest


class Chances(NamedTuple):
    """Working space for one trip at a time. `chance` and `log_s` are by cell.

    They are valid only for the cells `listed`, and for the destination cell that the trip is in.
    """

    listed: Ints
    chance: Floats
    log_s: Floats  # the mean of ln(1 + seconds) from entering the trip's present cell until it ends there
    keys: Floats
    plane: Float32s
    marks: Ints  # zeros at first, for the method's own use


class Found(NamedTuple):
    """The scalar results for one trip, beside the arrays in `Chances`."""

    listed: int  # how many cells are in `Chances.listed`; 0 where there is no answer
    possible: int  # how many cells have a probability above zero, listed or not
    variance: float  # of ln(1 + seconds) about a cell's `log_s`
    spent_s: float  # in the present state cell
    state: int  # that cell, or OUTSIDE


NOTHING_FOUND = Found(0, 0, 0.0, 0.0, OUTSIDE)


class Estimate(NamedTuple):
    """The point with the least expected miss, and the mean and deviation of ln(1 + seconds) over all cells."""

    lon: float
    lat: float
    radius_m: float
    log_s: float
    deviation: float


def empty_chances(cells: int, marks: int = 0) -> Chances:
    listed = np.empty(cells + 1, np.int64)  # a kernel writes a cell at the end before it knows whether to keep it
    plane = empty_plane(cells)
    return Chances(listed, np.zeros(cells), np.zeros(cells), np.empty(cells), plane, np.zeros(marks, np.int64))


@kernel
def with_listed(found: Found, listed: int) -> Found:
    possible = max(found.possible, listed)
    return Found(listed, possible, found.variance, found.spent_s, found.state)


@kernel
def seconds_left(log_s: float, spent_s: float) -> float:
    """The usual time from entering the cell, less the time spent in it. An overdue trip keeps a quarter of it."""
    seconds = math.exp(log_s) - 1
    return max(seconds - spent_s, seconds / 4, 0.0)
