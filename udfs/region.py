"""Where a model answers: a sorted array of quadtree cells of one level, which need not touch each other."""

import numpy as np

from stpme_db.udfs.jit import Ints, kernel
from stpme_db.udfs.ordered import count_up_to
from stpme_db.udfs.quadtree import WORLD, ancestors, finest_cell, with_neighbours

EVERYWHERE = np.array([WORLD], np.int64)


def region_around(cells: Ints, level: int) -> Ints:
    """The cells at `level` that hold these, and their neighbours."""
    return with_neighbours(np.unique(ancestors(cells, level)))


@kernel
def in_region(region: Ints, lon: float, lat: float) -> bool:
    if not (abs(lon) <= 180 and abs(lat) <= 90):
        return False
    cell = finest_cell(lon, lat)
    while cell >= 2 * region[0]:  # the ids of one level are within a factor of two of each other
        cell >>= 2
    return region[count_up_to(region, cell) - 1] == cell
