"""The destination network: one softmax over the destination cells and the ends of the object's own past trips.

The network puts out a score for each cell, and a weight for each cue. A cue is a fact about a candidate that means
the same everywhere, such as how far away it is, so it serves a cell that few trips have reached.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.jit import Float32s, Int32s, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import (
    LANES,
    Lanes,
    element,
    from_bits,
    largest,
    load,
    maximum,
    repeat,
    rint,
    sqrt,
    store,
    to_bits,
    total,
    where_positive,
)
from stpme_db.udfs.stpme_plus.examples import Examples
from stpme_db.udfs.stpme_plus.features import Situation
from stpme_db.udfs.stpme_plus.history import DAY_SHARE, END_LAT, END_LON, ORIGIN_LAT, ORIGIN_LON, REMEMBERED, History
from stpme_db.udfs.stpme_plus.training import Lesson

# The first LANES outputs weigh the cues: those of cells, then those of past trips. The cells' scores follow.
CELL_CUES, OWN_CUES = 4, 8
LON, LAT, PRIOR = END_LON, END_LAT, 2
CHANCES = OWN_CUES  # the row of the work space that follows the cues
NEVER = -1e4  # the score of a candidate that only fills lanes
OWN_HANDICAP = 7.0  # before training, an object's past ends hold a twentieth of the chances
ANONYMOUS = 0.3  # the share of examples whose object is hidden, so that unknown objects are served too
COUNTING = np.arange(REMEMBERED, dtype=np.float32)[None]


class Candidates(NamedTuple):
    cells: Float32s  # rows LON, LAT and PRIOR (the log of the share of trips that end there); padded to LANES
    past_cells: Int32s  # these two as in History
    past_facts: Float32s
    trip_m: float


def candidates_of(ends: Records, history: History, trip_m: float) -> Candidates:
    cells = np.array([ends["lon"], ends["lat"], np.log(ends["trips"] / ends["trips"].sum())], np.float32)
    cells = np.pad(cells, ((0, 0), (0, -len(ends) % LANES)))
    cells[PRIOR, len(ends) :] = NEVER
    return Candidates(cells, history.cell, history.facts, trip_m)


def work_space(candidates: Candidates) -> Float32s:
    """A column for each cell and then each past trip; a row for each cue and then the chances."""
    return np.empty((CHANCES + 1, candidates.cells.shape[1] + REMEMBERED), np.float32)


@inner_kernel
def _rough_log(x: Lanes) -> Lanes:
    return to_bits(x) * (math.log(2) / 2**23) - 127 * math.log(2)


@inner_kernel
def _exp(x: Lanes) -> Lanes:
    """Within 0.01%, for x up to 0; never quite 0."""
    power = maximum(x, -40.0) * (1 / math.log(2))
    whole = rint(power)
    part = power - whole
    return from_bits((whole + 127) * 2**23) * (1 + part * (0.693283 + part * (0.242211 + part * 0.055009)))


class _View(NamedTuple):
    """A situation in typical trips, held in registers."""

    lon: float
    lat: float
    east: float  # trips a degree
    north: float
    origin_x: float
    origin_y: float
    progress: float  # twice the inverse of the distance from the origin
    heading_x: float
    heading_y: float


@inner_kernel
def _from_here(view: _View, lon: Lanes, lat: Lanes) -> tuple[Lanes, Lanes]:
    across = lon - view.lon
    return (across - rint(across * (1 / 360)) * 360) * view.east, (lat - view.lat) * view.north


@inner_kernel
def _put_way_cues(view: _View, places: Float32s, at: int, work: Float32s, column: int) -> None:
    """Cues 0 to 3 of some places: how far, how near, how much on the way from the origin, and how much ahead."""
    x, y = _from_here(view, load(places, LON, at), load(places, LAT, at))
    beyond_x, beyond_y, away = x - view.origin_x, y - view.origin_y, sqrt(x * x + y * y + 0.002)
    inverse = 1 / (away * (2 + away))
    store(work, 0, column, _rough_log(away))
    store(work, 1, column, 16 * away * inverse - 4)
    store(work, 2, column, (sqrt(beyond_x * beyond_x + beyond_y * beyond_y) - away) * view.progress)
    store(work, 3, column, (x * view.heading_x + y * view.heading_y) * (2 + away) * inverse)


@inner_kernel
def weigh(
    candidates: Candidates, now: Situation, start: int, count: int, outputs: Float32s, trip: int, work: Float32s
) -> int:
    """Fill in the chance of each cell and of `count` past trips from `start`; return how many columns that takes."""
    (cells, past_cells, facts, trip_m), size, weights = candidates, candidates.cells.shape[1], trip * outputs.shape[1]
    x, y, east = now["origin_x"] / trip_m, now["origin_y"] / trip_m, now["metres_east"] / trip_m
    progress, north = 2 / (math.sqrt(x * x + y * y) + 0.04), METRES_PER_DEGREE / trip_m
    view = _View(now["lon"], now["lat"], east, north, x, y, progress, now["heading_x"], now["heading_y"])
    for cell in range(0, size, LANES):
        _put_way_cues(view, cells, cell, work, cell)
        score = load(outputs, trip, LANES + cell) + load(cells, PRIOR, cell)
        for cue in range(CELL_CUES):
            score += load(work, cue, cell) * element(outputs, weights + cue)
        store(work, CHANCES, cell, score)
    for past in range(count):  # a past end starts from its cell's score, less that cell's popularity
        ended = np.uint32(past_cells[start + past])
        work[CHANCES, size + past] = work[CHANCES, ended] - cells[PRIOR, ended]
    for past in range(0, count, LANES):
        at, column, age = start + past, size + past, load(COUNTING, 0, past)
        _put_way_cues(view, facts, at, work, column)
        apart_x, apart_y = _from_here(view, load(facts, ORIGIN_LON, at), load(facts, ORIGIN_LAT, at))
        apart_x, apart_y, apart = apart_x - x, apart_y - y, load(facts, DAY_SHARE, at) - now["day"]
        store(work, 4, column, 0.03 / (0.01 + apart_x * apart_x + apart_y * apart_y))  # it began where this did
        store(work, 5, column, 0.01 / (0.005 + (apart - rint(apart)) * (apart - rint(apart))))  # and at this hour
        store(work, 6, column, _rough_log(age * 0.1 + 0.3))
        store(work, 7, column, 2.0)
        score = load(work, CHANCES, column) - OWN_HANDICAP
        for cue in range(OWN_CUES):
            score += load(work, cue, column) * element(outputs, weights + CELL_CUES + cue)
        store(work, CHANCES, column, where_positive(count - age, score) + where_positive(age + 1 - count, NEVER))
    columns = size + (count + LANES - 1) // LANES * LANES
    _softmax(work, columns)
    return columns


@inner_kernel
def _softmax(work: Float32s, columns: int) -> None:
    tops, sums = repeat(NEVER), repeat(0)
    for column in range(0, columns, LANES):
        tops = maximum(tops, load(work, CHANCES, column))
    top = largest(tops)
    for column in range(0, columns, LANES):
        powers = _exp(load(work, CHANCES, column) - top)
        store(work, CHANCES, column, powers)
        sums += powers
    share = 1 / total(sums)
    for column in range(0, columns, LANES):
        store(work, CHANCES, column, load(work, CHANCES, column) * share)


def destination_lesson(candidates: Candidates, end_cells: Ints, spans: Ints, examples: Examples) -> Lesson:
    """For each training trip, `end_cells` has its cell and `spans` (start, stop) of its object's earlier trips."""
    (inputs, contexts, situations), trips = examples.features, examples.outcomes["trip"]
    truths = np.column_stack([end_cells[trips], spans[trips]])
    truths[examples.outcomes["done"] * 1000 % 1 < ANONYMOUS, 1:] = 0  # the low digits are as good as random
    return Lesson(inputs, contexts, partial(_grade, candidates, situations, truths, work_space(candidates)))


@kernel
def _grade(
    candidates: Candidates,
    situations: Records,
    truths: Ints,
    work: Float32s,
    first: int,
    outputs: Float32s,
    slopes: Float32s,
) -> float:
    """The loss is minus the log of the true cell's chance, which includes that of the past ends in it."""
    loss, size, past_cells = 0.0, candidates.cells.shape[1], candidates.past_cells
    for i in range(len(outputs)):
        truth, start, stop = truths[first + i, 0], truths[first + i, 1], truths[first + i, 2]
        columns = weigh(candidates, situations[first + i], start, stop - start, outputs, i, work)
        chance = work[CHANCES, truth]
        for past in range(stop - start):
            chance += work[CHANCES, size + past] * np.float32(past_cells[start + past] == truth)
        loss -= math.log(chance)
        work[CHANCES, truth] *= 1 - 1 / chance
        for cell in range(0, size, LANES):
            store(slopes, i, LANES + cell, load(work, CHANCES, cell))
        for past in range(stop - start):
            work[CHANCES, size + past] *= 1 - (past_cells[start + past] == truth) / chance
            slopes[i, LANES + past_cells[start + past]] += work[CHANCES, size + past]
        store(slopes, i, 0, 0.0)
        for cue in range(CELL_CUES + OWN_CUES):
            sums = repeat(0)
            if cue < CELL_CUES:
                for cell in range(0, size, LANES):
                    sums += load(work, cue, cell) * load(slopes, i, LANES + cell)
            else:
                for column in range(size, columns, LANES):
                    sums += load(work, cue - CELL_CUES, column) * load(work, CHANCES, column)
            slopes[i, cue] = total(sums)
    return loss
