"""Trajectory synthesis based on entropy estimation, TS-EE (Alg. 3).

Two sequences cross at a cell they share. Where another sequence gets from one such cell to a later one by a
stretch of lower entropy, that stretch takes the place of the sequence's own. The paper compares all pairs of
trips; an index of the steps by cell, and a bound on a stretch's length, do it in linear time.
"""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Floats, Int32s, Ints, kernel
from stpme_db.udfs.lz_entropy import lz_entropy, new_runs
from stpme_db.udfs.sequences import Sequences, empty_sequences

LONGEST_STRETCH = 3  # steps; the shortest has two, since a single step is the crossing cells and nothing between


class _Index(NamedTuple):
    cells: Ints  # of each step, numbered from 0
    steps_left: Ints  # after each step, in its sequence
    steps: Ints  # all steps, by cell
    offsets: Ints  # of each cell in `steps`


class _Best(NamedTuple):
    """For each cell, the lowest-entropy stretch to it from the origin cell that is being searched."""

    origin: Ints  # the origin cell for which the entry was written; an entry for another one is stale
    entropy: Floats
    seconds: Floats
    start: Ints
    steps: Ints


class _Swaps(NamedTuple):
    """For each step, the stretch that replaces its next `own_steps`; none where that is 0."""

    own_steps: Ints
    start: Ints
    steps: Ints


def synthesize(sequences: Sequences, cells: Ints) -> tuple[Sequences, np.ndarray]:
    """Each sequence with its stretches replaced, and whether that changed it. `cells` numbers the cells from 0.

    Going from a sequence's start, the shortest stretch that can be improved is replaced. Of equally regular
    stretches the quickest is taken, and its steps get the times of the stretch they replace, in proportion.
    """
    count, steps, sizes = len(sequences.offsets) - 1, len(cells), np.diff(sequences.offsets)
    steps_left = np.repeat(sequences.offsets[1:] - 1, sizes) - np.arange(steps)
    by_cell = np.sort(cells << 32 | np.arange(steps)) & 0xFFFFFFFF
    index = _Index(cells, steps_left, by_cell, np.append(0, np.cumsum(np.bincount(cells))))
    size = len(index.offsets)
    best = _Best(np.full(size, -1), np.empty(size), np.empty(size), *np.empty((2, size), np.int64))
    swaps = _Swaps(*np.zeros((3, steps), np.int64))
    _find_swaps(index, sequences, best, new_runs(), swaps)
    synthesized, changed = empty_sequences(count, LONGEST_STRETCH * steps // 2), np.zeros(count, bool)
    _apply_swaps(sequences, swaps, synthesized, changed)
    return synthesized, changed


@kernel
def _runs_between_its_ends(stretch: Ints) -> bool:
    """Whether neither end comes up again within the stretch, where the paper would cut it in two."""
    for cell in stretch[1:-1]:
        if cell == stretch[0] or cell == stretch[-1]:
            return False
    return stretch[0] != stretch[-1]


@kernel
def _find_swaps(index: _Index, sequences: Sequences, best: _Best, runs: Int32s, swaps: _Swaps) -> None:
    for cell in range(len(index.offsets) - 1):
        starts = index.steps[index.offsets[cell] : index.offsets[cell + 1]]
        for start in starts:
            _offer_stretches(index, sequences, start, best, runs)
        for start in starts:
            for steps in range(2, min(LONGEST_STRETCH, index.steps_left[start]) + 1):
                own = index.cells[start : start + steps + 1]
                if _runs_between_its_ends(own) and best.entropy[own[-1]] < lz_entropy(own, runs):
                    swaps.own_steps[start] = steps
                    swaps.start[start], swaps.steps[start] = best.start[own[-1]], best.steps[own[-1]]
                    break


@kernel
def _offer_stretches(index: _Index, sequences: Sequences, start: int, best: _Best, runs: Int32s) -> None:
    for steps in range(2, min(LONGEST_STRETCH, index.steps_left[start]) + 1):
        stretch = index.cells[start : start + steps + 1]
        if not _runs_between_its_ends(stretch):
            continue
        entropy, end = lz_entropy(stretch, runs), stretch[-1]
        seconds = sequences.entered_s[start + steps] - sequences.entered_s[start]
        if (
            best.origin[end] != stretch[0]
            or entropy < best.entropy[end]
            or (entropy == best.entropy[end] and seconds < best.seconds[end])
        ):
            best.origin[end], best.entropy[end], best.seconds[end] = stretch[0], entropy, seconds
            best.start[end], best.steps[end] = start, steps


@kernel
def _apply_swaps(given: Sequences, swaps: _Swaps, made: Sequences, changed: np.ndarray) -> None:
    end, entered = 0, given.entered_s
    for sequence in range(len(changed)):
        at = given.offsets[sequence]
        while at < given.offsets[sequence + 1]:
            own_steps = swaps.own_steps[at]
            start, steps = (swaps.start[at], swaps.steps[at]) if own_steps else (at, 1)
            for step in range(start, start + steps):
                made.cells[end], made.timeslots[end] = given.cells[step], given.timeslots[at]
                made.entered_s[end] = entered[at]
                if step > start:
                    share = (entered[step] - entered[start]) / max(entered[start + steps] - entered[start], 1e-6)
                    made.entered_s[end] += share * (entered[at + own_steps] - entered[at])
                end += 1
            changed[sequence] |= own_steps > 0
            at += max(own_steps, 1)
        made.offsets[sequence + 1] = end
