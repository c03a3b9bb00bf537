"""Prediction with the timed second-order Markov model (Eq. 9 and 10)."""

import math
from statistics import NormalDist

import numpy as np

from stpme_db.udfs.answers import COVERAGE, NO_CELL
from stpme_db.udfs.backoff import PRIOR, Backoff
from stpme_db.udfs.clock import SECOND, timeslot
from stpme_db.udfs.entry import (
    ArrivalBatch,
    RankingBatch,
    Scope,
    begin_arrivals,
    begin_ranking,
    finish_arrivals,
    finish_ranking,
)
from stpme_db.udfs.grid import OUTSIDE, deepest_node
from stpme_db.udfs.jit import Floats, Ints, allocating_kernel, inner_kernel, kernel
from stpme_db.udfs.least_miss import least_miss
from stpme_db.udfs.ordered import count_up_to
from stpme_db.udfs.quadtree import FINEST_LEVEL, finest_cell
from stpme_db.udfs.sequences import StateSpace, last_step
from stpme_db.udfs.trajectories import Trajectories

LONGEST_CHAIN = FINEST_LEVEL + 4
ENOUGH_CHANCE = 0.98  # the point and the radius are taken from cells that hold at least this much
# Counting steps favours long trips and smoothing widens the tails, so this much holds the truth 80 times in 100.
RADIUS_HOLDS = 0.7
DEVIATIONS = NormalDist().inv_cdf((1 + COVERAGE) / 2)


@inner_kernel
def _context_of(space: StateSpace, model: Backoff, trajectories: Trajectories, trip: int) -> tuple[int, int, float]:
    """The most exact context that training saw, the trip's cell, and the seconds it has spent there."""
    last = trajectories.offsets[trip + 1] - 1
    node = deepest_node(space.grid, finest_cell(trajectories.lon[last], trajectories.lat[last]))
    cell = node if node < space.grid.size else OUTSIDE
    previous, entry = (OUTSIDE, last) if cell == OUTSIDE else last_step(space.grid, trajectories, trip, cell)
    slot, context = timeslot(space.clock, space.timeslots, trajectories.ts[entry]), model.of_node[node]
    if context == PRIOR and slot < len(model.of_timeslot):
        context = model.of_timeslot[slot]
    for key in (previous, slot):
        first = model.contexts[context]["first_child"]
        found = count_up_to(model.keys[first : first + model.contexts[context]["children"]], key)
        if found == 0 or model.keys[first + found - 1] != key:
            break
        context = first + found - 1
    return context, cell, (trajectories.ts[last] - trajectories.ts[entry]) / SECOND


@kernel
def seconds_left(log_s: float, spent_s: float) -> float:
    """Times were counted from entering the cell. A trip that is overdue still has some way to go."""
    seconds = math.exp(log_s) - 1
    return max(seconds - spent_s, seconds / 4, 0.0)


@inner_kernel
def _probability_of(model: Backoff, context: int, cell: int) -> float:
    scale = 1.0
    while context != OUTSIDE:
        here = model.contexts[context]
        for entry in model.entries[here["start"] : here["stop"]]:
            if entry["cell"] == cell:
                return scale * entry["probability"]
        scale, context = scale * here["backoff"], here["parent"]
    return 0.0


@inner_kernel
def _next_likeliest(model: Backoff, context: int, read: Ints, taken: Ints, trip: int) -> tuple[int, float]:
    """Merge the sorted entries along the chain of contexts: the best entry not yet taken, and its probability."""
    best, best_probability, scale, depth = NO_CELL, 0.0, 1.0, 0
    while context != OUTSIDE and scale > best_probability:
        here = model.contexts[context]
        entry = here["start"] + read[depth]
        while entry < here["stop"] and taken[model.entries[entry]["cell"]] == trip:
            entry += 1
        read[depth] = entry - here["start"]
        if entry < here["stop"] and scale * model.entries[entry]["probability"] > best_probability:
            best, best_probability = entry, scale * model.entries[entry]["probability"]
        scale, context, depth = scale * here["backoff"], here["parent"], depth + 1
    return best, best_probability


@kernel
def predict_cells(
    scope: Scope, space: StateSpace, model: Backoff, moving_on: bool, work: Ints, batch: RankingBatch
) -> None:
    """The entry kernel of predict_destination or, with `moving_on`, of predict_next_cell.

    Then the cells are state cells, and the trip's own is ruled out. `work` comes from `new_work`.
    """
    trajectories, _, ranking = begin_ranking(scope, batch)
    read, taken = work[:LONGEST_CHAIN], work[LONGEST_CHAIN:]
    for trip in range(len(ranking.cell)):
        context, cell, spent_s = _context_of(space, model, trajectories, trip)
        read[:], total = 0, 1.0
        if moving_on and cell != OUTSIDE:
            taken[cell], total = trip + 1, 1 - _probability_of(model, context, cell)
        for rank in range(ranking.cell.shape[1]):
            best, probability = _next_likeliest(model, context, read, taken, trip + 1)
            entry = model.entries[best]
            taken[entry["cell"]] = trip + 1
            ranking.cell[trip, rank] = NO_CELL if best == NO_CELL else entry["cell"]
            ranking.probability[trip, rank] = probability / total
            ranking.seconds[trip, rank] = seconds_left(entry["log_s"], spent_s)
            ranking.lon[trip, rank] = ranking.earliest_s[trip, rank] = ranking.latest_s[trip, rank] = math.nan
    finish_ranking(scope, trajectories, batch)


def new_work(model: Backoff) -> Ints:
    return np.zeros(LONGEST_CHAIN + model.size, np.int64)


@inner_kernel
def _list_chances(model: Backoff, context: int, taken: Ints, trip: int, cells: Ints, chances: Floats) -> int:
    """List the cells that hold nearly all of a context's probability, and return how many they are."""
    listed, total, scale = 0, 0.0, 1.0
    while context != OUTSIDE and total < ENOUGH_CHANCE:
        here = model.contexts[context]
        for entry in model.entries[here["start"] : here["stop"]]:
            if taken[entry["cell"]] != trip:
                taken[entry["cell"]] = trip
                cells[listed], chances[listed] = entry["cell"], scale * entry["probability"]
                total += chances[listed]
                listed += 1
        scale, context = scale * here["backoff"], here["parent"]
    return listed


@allocating_kernel
def estimate_arrival(scope: Scope, space: StateSpace, model: Backoff, known: Floats, batch: ArrivalBatch) -> None:
    """The entry kernel: the point with the least expected miss, and log-normal bounds on the time.

    `known` keeps each context's (lon, lat, radius_m) once found, and is NaN before. Threads share it without a
    lock, since they would write the same values.
    """
    trajectories, _, arrivals = begin_arrivals(scope, batch)
    places = scope.places
    size = len(places.lon)
    taken, cells, chances = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    taken[:], work = -1, np.empty((4, size), np.float32)
    for trip in range(len(arrivals.lon)):
        context, _, spent_s = _context_of(space, model, trajectories, trip)
        lon, lat, radius_m = known[context, 0], known[context, 1], known[context, 2]
        if math.isnan(lon + lat + radius_m):
            listed = _list_chances(model, context, taken, trip, cells, chances)
            lon, lat, radius_m = least_miss(places, cells[:listed], chances, work, RADIUS_HOLDS)
            known[context, 0], known[context, 1], known[context, 2] = lon, lat, radius_m
        arrivals.lon[trip], arrivals.lat[trip], arrivals.radius_m[trip] = lon, lat, radius_m
        log_s = float(model.contexts[context]["log_s"])
        margin = DEVIATIONS * math.sqrt(max(model.contexts[context]["log_s_squared"] - log_s * log_s, 0.0))
        arrivals.seconds[trip] = seconds_left(log_s, spent_s)
        arrivals.earliest_s[trip] = seconds_left(log_s - margin, spent_s)
        arrivals.latest_s[trip] = seconds_left(log_s + margin, spent_s)
        arrivals.arrived[trip] = math.nan
    finish_arrivals(trajectories, batch)
