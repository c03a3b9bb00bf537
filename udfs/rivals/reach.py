"""SubSyn's training: the chance of getting from any cell of a uniform grid to any other (Xue et al., ICDE 2013)."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Floats, Int32s, Ints, kernel, simd_kernel
from stpme_db.udfs.ordered import count_up_to
from stpme_db.udfs.quadtree import columns_and_rows, level_of

UNREACHED = -1
MOST_STEPS = 300  # further than any trip goes on such a grid; a long chain of cells would take minutes
AT_ONCE = 32  # origins, so that their chances stay in the processor's cache


class Moves(NamedTuple):
    """How often, or with what probability, each cell was followed by another."""

    cell: Ints
    to_cell: Ints
    weight: Floats


class _Lattice(NamedTuple):
    side: int  # cells around the Earth
    column: Ints
    row: Ints
    keys: Ints  # row × side + column, sorted
    cells: Ints  # of those keys


def first_order(cell_ids: Ints, counts: Moves) -> Moves:
    """The matrix M. A trip that skipped cells between two fixes is taken through those on the straight line."""
    (column, row), side = columns_and_rows(cell_ids), 1 << int(level_of(cell_ids)[0])
    keys = row * side + column
    matrix = np.zeros((len(keys), len(keys)))
    _count_along_lines(_Lattice(side, column, row, np.sort(keys), np.argsort(keys)), counts, matrix)
    cell, to_cell = np.divmod(np.flatnonzero(matrix), len(keys))
    return Moves(cell, to_cell, matrix[cell, to_cell] / matrix.sum(axis=1)[cell])


@kernel
def _count_along_lines(lattice: _Lattice, counts: Moves, matrix: Floats) -> None:
    """Each step is to a cell that shares a side, unless the grid has none there."""
    side = lattice.side
    for move, here in enumerate(counts.cell):
        column, row, goal = lattice.column[here], lattice.row[here], counts.to_cell[move]
        east, north = (lattice.column[goal] - column + side // 2) % side - side // 2, lattice.row[goal] - row
        across = along = 0
        for _ in range(abs(east) + abs(north)):
            if (2 * across + 1) * abs(north) <= (2 * along + 1) * abs(east):
                across, column = across + 1, (column + (1 if east > 0 else -1)) % side
            else:
                along, row = along + 1, row + (1 if north > 0 else -1)
            found = count_up_to(lattice.keys, row * side + column) - 1
            if lattice.keys[found] == row * side + column:
                matrix[here, lattice.cells[found]] += counts.weight[move]
                here = lattice.cells[found]


def reach(moves: Moves, cells: int) -> tuple[Floats, Int32s]:
    """For each pair of cells: p(a→b), the sum of M^r from r = L to 1.2 L, and L, the fewest steps from a to b."""
    totals, steps = np.zeros((cells, cells)), np.full((cells, cells), UNREACHED, np.int32)
    for first in range(0, cells, AT_ONCE):
        origins = slice(first, first + AT_ONCE)
        now = np.eye(cells, len(totals[origins]), -first)
        sums, fewest = now.copy(), np.where(now > 0, 0, UNREACHED).astype(np.int32)
        _walk(moves, now, np.empty_like(now), sums, fewest)
        totals[origins], steps[origins] = sums.T, fewest.T
    return totals, steps


@simd_kernel
def _walk(moves: Moves, now: Floats, then: Floats, sums: Floats, fewest: Int32s) -> None:
    """The arrays have a row for each cell and a column for each origin."""
    step = farthest = 0
    while step < MOST_STEPS and (5 * step < 6 * farthest or step == farthest):
        step += 1
        then[:] = 0.0
        for move, probability in enumerate(moves.weight):
            cell, to_cell = now[moves.cell[move]], then[moves.to_cell[move]]
            for origin in range(len(cell)):
                to_cell[origin] += probability * cell[origin]
        now, then, reached = then, now, 0
        for cell in range(len(now)):
            for origin in range(now.shape[1]):
                is_new = (fewest[cell, origin] == UNREACHED) & (now[cell, origin] > 0)
                reached += is_new
                fewest[cell, origin] = step if is_new else fewest[cell, origin]
                sums[cell, origin] += now[cell, origin] if 5 * (step - 1) < 6 * fewest[cell, origin] else 0.0
        farthest = step if reached else farthest
