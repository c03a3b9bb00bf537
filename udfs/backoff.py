"""Smoothed transition probabilities (Eq. 7 to 10), laid out so that the likeliest cells are read first.

Contexts form a tree. Each backs off to its parent: (timeslot, previous cell, cell) → (previous cell, cell) →
(cell) → the cell's ancestors in the quadtree → the prior P(g). A context lists only the cells seen after it,
with their Witten-Bell probability; any other cell has the parent's probability times the context's `backoff`.
One more context for each timeslot holds Eq. 7, for places that no trip has left.
"""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.grid import OUTSIDE, Grid, parents_of
from stpme_db.udfs.jit import Floats, Int32s, Ints, Records, kernel
from stpme_db.udfs.ordered import sort_pairs
from stpme_db.udfs.quadtree import level_of

PRIOR = 0  # the context at the root
SMOOTHING_TRIPS = 4.0  # each distinct cell seen after a context gives its parent the weight of this many trips

CONTEXT = np.dtype(
    [(name, "i4") for name in ("start", "stop", "parent", "first_child", "children")]
    + [("log_s", "f4"), ("log_s_squared", "f4"), ("backoff", "f8")],
    align=True,
)
ENTRY = np.dtype([("cell", "i4"), ("log_s", "f4"), ("probability", "f8")], align=True)


class Counts(NamedTuple):
    """Eq. 8's counts, sorted by the first three arrays. Cells go by their numbers, in quadtree order.

    `log_s` is the mean of ln(1 + seconds) to reach `to_cell`, and `log_s_squared` the mean of its square.
    """

    cell: Int32s
    previous: Int32s  # OUTSIDE on a trip's first step
    timeslot: Int32s
    to_cell: Int32s
    trips: Floats
    log_s: Floats
    log_s_squared: Floats


class Visits(NamedTuple):
    """Eq. 7's counts, sorted by timeslot."""

    timeslot: Int32s
    cell: Int32s
    visits: Floats


class Backoff(NamedTuple):
    contexts: Records
    keys: Int32s  # what tells a context from its siblings: the previous cell, or the timeslot
    entries: Records  # each context has those from its `start` to its `stop`, likeliest first
    of_node: Ints  # the context of each node of the state grid; PRIOR where no trip left it
    of_timeslot: Ints
    size: int  # how many cells can follow


class _Rows(NamedTuple):
    """What the contexts count. Each context overwrites its rows' estimates, for its children to back off to."""

    to_cell: Int32s
    trips: Floats
    log_s: Floats
    log_s_squared: Floats
    probability: Floats
    expected_log_s: Floats


def build_backoff(grid: Grid, top_level: int, counts: Counts, visits: Visits, weights: Floats) -> Backoff:
    """`weights` has Eq. 10's factor for each cell that can follow. No context is coarser than `top_level`."""
    one_timeslot = (counts.timeslot == counts.timeslot[:1]).all()
    if one_timeslot:  # timed contexts would repeat their parents; with that level gone, the rest need less smoothing
        counts = counts._replace(trips=3 * counts.trips)
    rows = _rows(counts, visits, weights)
    first_visit, size = len(counts.cell), len(weights)
    of_node, node_ranges = _node_contexts(grid, top_level, counts.cell)
    pairs = _run_starts(counts.cell, counts.previous)
    timed = pairs[:1] if one_timeslot else _run_starts(counts.cell, counts.previous, counts.timeslot)
    slots = _run_starts(visits.timeslot)
    first_pair = 1 + node_ranges.shape[1]
    pair_of_timed = first_pair + np.cumsum(np.isin(timed[:-1], pairs, kind="table")) - 1
    starts, stops, parents = np.hstack([
        [[len(rows.trips) - size], [len(rows.trips)], [OUTSIDE]],
        node_ranges,
        [pairs[:-1], pairs[1:], of_node[counts.cell[pairs[:-1]]]],
        [timed[:-1], timed[1:], pair_of_timed],
        [first_visit + slots[:-1], first_visit + slots[1:], np.full(len(slots) - 1, PRIOR)],
    ])  # fmt: skip
    contexts = np.zeros(len(starts), CONTEXT)
    contexts["start"], contexts["stop"], contexts["parent"] = starts, stops, parents
    first_slot = len(contexts) - (len(slots) - 1)
    _link_children(contexts, first_pair, first_slot)
    entries = np.empty(np.minimum(stops - starts, size).sum(), ENTRY)
    used = _smooth(rows, weights, contexts, np.zeros((4, size)), np.empty(size, np.int64), entries)

    keys = np.zeros(len(contexts), np.int32)
    keys[first_pair:first_slot] = np.append(counts.previous[pairs[:-1]], counts.timeslot[timed[:-1]])
    of_timeslot = np.full(visits.timeslot.max(initial=0) + 1, PRIOR)
    of_timeslot[visits.timeslot[slots[:-1]]] = np.arange(first_slot, len(contexts))
    return Backoff(contexts, keys, entries[:used], of_node, of_timeslot, size)


def _rows(counts: Counts, visits: Visits, weights: Floats) -> _Rows:
    """All counts in one table: the transitions, the visits by timeslot, and for the prior each cell's visits + 0.5."""
    size = len(weights)
    totals = np.bincount(visits.cell, visits.visits, size) + 0.5
    arrivals = np.bincount(counts.to_cell, counts.trips, size)

    def mean_by_cell(values: Floats) -> Floats:
        sums = np.bincount(counts.to_cell, counts.trips * values, size)
        return (sums + sums.sum() / max(arrivals.sum(), 1)) / (arrivals + 1)

    log_s, log_s_squared = mean_by_cell(counts.log_s), mean_by_cell(counts.log_s_squared)
    to_cell = np.concatenate([counts.to_cell, visits.cell, np.arange(size, dtype=np.int32)])
    untimed = to_cell[len(counts.cell) :]
    return _Rows(
        to_cell,
        np.concatenate([counts.trips, visits.visits, totals]),
        np.append(counts.log_s, log_s[untimed]),
        np.append(counts.log_s_squared, log_s_squared[untimed]),
        (totals * weights / np.sum(totals * weights))[to_cell],
        log_s[to_cell],
    )


def _run_starts(*columns: Int32s) -> Ints:
    """Where each run of equal rows starts, and where the last one ends."""
    starts = np.ones(len(columns[0]) + 1, bool)
    starts[1:-1] = np.logical_or.reduce([column[1:] != column[:-1] for column in columns])
    return np.flatnonzero(starts)


def _node_contexts(grid: Grid, top_level: int, cells: Int32s) -> tuple[Ints, Ints]:
    """The context of each node, and (start, stop, parent) of those contexts, coarsest first."""
    parents, levels = parents_of(grid), level_of(grid.node_ids)
    edges = np.searchsorted(cells, np.arange(grid.size + 1, dtype=np.int32))
    starts, stops = np.full(len(parents), len(cells)), np.zeros(len(parents), np.int64)
    starts[: grid.size], stops[: grid.size] = edges[:-1], edges[1:]
    for level in range(levels.max(), levels.min(), -1):
        np.minimum.at(starts, parents[levels == level], starts[levels == level])
        np.maximum.at(stops, parents[levels == level], stops[levels == level])
    nodes = np.flatnonzero((stops > starts) & (levels >= top_level))[::-1]
    of_node = np.full(len(parents) + 1, PRIOR)  # the last is for OUTSIDE
    of_node[nodes] = 1 + np.arange(len(nodes))
    for level in range(levels.min(), levels.max() + 1):
        unvisited = np.flatnonzero((levels == level) & (of_node[:-1] == PRIOR))
        of_node[unvisited] = of_node[parents[unvisited]]
    return of_node, np.array([starts[nodes], stops[nodes], of_node[parents[nodes]]])


@kernel
def _link_children(contexts: Records, first: int, stop: int) -> None:
    for child in range(stop - 1, first - 1, -1):
        parent = contexts[contexts[child]["parent"]]
        parent["first_child"] = child
        parent["children"] += 1


@kernel
def _smooth(rows: _Rows, weights: Floats, contexts: Records, sums: Floats, cells: Ints, entries: Records) -> int:
    """Turn each context's range of rows into a range of entries, parents first; return how many there are."""
    trips, log_s, probability, order = sums[0], sums[1], sums[2], sums[3]
    used = 0
    for context in contexts:
        distinct, weight, smoothing = 0, 0.0, 0.0
        for row in range(context["start"], context["stop"]):
            cell = rows.to_cell[row]
            if trips[cell] == 0:
                cells[distinct], probability[cell], log_s[cell] = cell, rows.probability[row], rows.expected_log_s[row]
                distinct += 1
                smoothing += SMOOTHING_TRIPS * weights[cell]
            trips[cell] += rows.trips[row]
            log_s[cell] += rows.trips[row] * rows.log_s[row]
            weight += rows.trips[row] * weights[cell]
        context["backoff"] = smoothing / (weight + smoothing)
        for i, cell in enumerate(cells[:distinct]):
            probability[cell] = (trips[cell] * weights[cell] + smoothing * probability[cell]) / (weight + smoothing)
            log_s[cell] /= trips[cell] + 1
            trips[cell], order[i] = 0, -probability[cell]
        _finish_rows(rows, contexts, context, probability, log_s)
        sort_pairs(order[:distinct], cells[:distinct])
        context["start"], context["stop"] = used, used + distinct
        for cell in cells[:distinct]:
            entry = entries[used]
            entry["cell"], entry["probability"], entry["log_s"] = cell, probability[cell], log_s[cell]
            used += 1
    return used


@kernel
def _finish_rows(rows: _Rows, contexts: Records, context: Records, probability: Floats, log_s: Floats) -> None:
    """Leave the context's estimates in its rows, and take the moments of its time to any cell."""
    trips = first = second = 0.0
    for row in range(context["start"], context["stop"]):
        rows.probability[row], rows.expected_log_s[row] = probability[rows.to_cell[row]], log_s[rows.to_cell[row]]
        trips += rows.trips[row]
        first += rows.trips[row] * rows.log_s[row]
        second += rows.trips[row] * rows.log_s_squared[row]
    parent = contexts[max(int(context["parent"]), PRIOR)]
    smoothing = 0.0 if context["parent"] == OUTSIDE else SMOOTHING_TRIPS
    context["log_s"] = (first + smoothing * parent["log_s"]) / (trips + smoothing)
    context["log_s_squared"] = (second + smoothing * parent["log_s_squared"]) / (trips + smoothing)
