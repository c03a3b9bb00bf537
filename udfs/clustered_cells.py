"""Splitting destination cells further where the trips in them end in separate clusters, such as terminals or depots.

Smaller cells tell more exactly where a trip ends, but are harder to choose between. Both are measured in nats, and the
partition with the least sum is found from the finest cells up. Cutting an even scatter or one cluster in parts gains
no more than it costs, so those stay whole.
"""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.jit import Bools, Floats, Ints
from stpme_db.udfs.quadtree import bounds, level_of

CHOICE_WEIGHT = 3.0  # of the entropy of choosing a cell. At 1, cutting an even scatter would be free.
CELL_COST = 6.0  # in nats for each cell, at the least
POSITION_ERROR_M = 20.0
# A cell's spread is taken to include this share of its side: SIDE_SHARE + FEW_ENDS_SHARE / its number of trip ends.
SIDE_SHARE, FEW_ENDS_SHARE = 0.1, 0.5


class EndCounts(NamedTuple):
    """Every quadtree cell with ends in it, from some level to the finest, sorted by id."""

    cell_id: Ints
    ends: Floats
    spread_m: Floats  # their root mean square distance from their mean


def count_leaves(cell_ids: Ints, is_split: Bools) -> int:
    """How many cells with ends these splits leave."""
    is_first = level_of(cell_ids) == level_of(cell_ids[:1])
    return int(np.count_nonzero(~is_split & (is_first | np.isin(cell_ids >> 2, cell_ids[is_split]))))


def cells_to_split(counts: EndCounts, is_split: Bools, most_cells: int) -> Bools:
    """Add to the cells that must be split those that are worth it, until they make about so many leaves."""
    ids, levels, edges = counts.cell_id, level_of(counts.cell_id), bounds(counts.cell_id)
    side_m = (edges["max_lat"] - edges["min_lat"]) * METRES_PER_DEGREE
    blur_m = side_m * (SIDE_SHARE + FEW_ENDS_SHARE / counts.ends)
    whole = counts.ends * (
        np.log(counts.spread_m**2 + blur_m**2 + POSITION_ERROR_M**2) - CHOICE_WEIGHT * np.log(counts.ends)
    )
    parents = np.searchsorted(ids, ids >> 2)
    by_level = [np.flatnonzero(levels == level) for level in range(levels.min(), levels.max() + 1)]
    cell_cost = CELL_COST
    while True:
        cost, split = whole + cell_cost, is_split.copy()
        for children, cells in zip(by_level[:0:-1], by_level[-2::-1], strict=True):
            in_parts = np.bincount(parents[children], cost[children], len(ids))[cells]
            split[cells] |= in_parts < cost[cells] - cell_cost / 2
            cost[cells] = np.where(split[cells], in_parts, cost[cells])
        for cells in by_level[1:]:
            split[cells] &= split[parents[cells]]
        if count_leaves(ids, split) <= most_cells or (split == is_split).all():
            return split
        cell_cost *= 1.5
