"""Timed cell sequences (Eq. 2 and 3).

Read literally, Eq. 3 makes each step enter the next timeslot, yet most trips lie within one. Here a step is a
change of cell, and its timeslot is the one in which the cell was entered.
"""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.clock import SECOND, Clock, timeslot
from stpme_db.udfs.grid import OUTSIDE, Grid, locate_from
from stpme_db.udfs.jit import Float32s, Int32s, Ints, kernel
from stpme_db.udfs.trajectories import Trajectories


class StateSpace(NamedTuple):
    """What turns a fix into a cell and a timeslot."""

    grid: Grid
    clock: Clock
    timeslots: int  # how many divide a day


class Sequences(NamedTuple):
    """Sequence i is the steps `offsets[i]` to `offsets[i + 1]`."""

    offsets: Ints
    cells: Ints
    timeslots: Int32s
    entered_s: Float32s  # since the trip began


def empty_sequences(count: int, steps: int) -> Sequences:
    return Sequences(
        np.zeros(count + 1, np.int64), np.empty(steps, np.int64), np.empty(steps, np.int32), np.empty(steps, np.float32)
    )


def sequences_of(space: StateSpace, trajectories: Trajectories) -> Sequences:
    """Each trajectory as the ids of the cells it passes. Fixes outside the grid are skipped."""
    sequences = empty_sequences(len(trajectories.offsets) - 1, len(trajectories.ts))
    _fill_sequences(space, trajectories, sequences)
    return sequences


@kernel
def _fill_sequences(space: StateSpace, trajectories: Trajectories, sequences: Sequences) -> None:
    offsets, ts, lon, lat = trajectories
    step = 0
    for trip in range(len(offsets) - 1):
        current = OUTSIDE
        for i in range(offsets[trip], offsets[trip + 1]):
            cell = locate_from(space.grid, current, lon[i], lat[i])
            if cell != current and cell != OUTSIDE:
                current = cell
                sequences.cells[step] = space.grid.node_ids[cell]
                sequences.timeslots[step] = timeslot(space.clock, space.timeslots, ts[i])
                sequences.entered_s[step] = (ts[i] - ts[offsets[trip]]) / SECOND
                step += 1
        sequences.offsets[trip + 1] = step


@kernel
def last_step(grid: Grid, trajectories: Trajectories, trip: int, cell: int) -> tuple[int, int]:
    """For a trajectory now in `cell`: the cell before that (OUTSIDE if none), and the fix that entered `cell`."""
    offsets, _, lon, lat = trajectories
    entry = offsets[trip + 1] - 1
    for i in range(entry - 1, offsets[trip] - 1, -1):
        previous = locate_from(grid, cell, lon[i], lat[i])
        if previous == cell:
            entry = i
        elif previous != OUTSIDE:
            return previous, entry
    return OUTSIDE, entry
