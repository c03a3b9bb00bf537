"""The one quadtree from which every grid takes its cells.

Level L cuts the Web Mercator map into 2^L by 2^L tiles, which are square on the ground and never cross the
180th meridian. A cell's id is a 1 bit followed by two bits for each level, so its parent is `id >> 2`, and
an id means the same bounds in every model. The first and last rows of tiles reach to the poles.
"""

import math

import numpy as np

from stpme_db.udfs.geo import metres_per_degree_east
from stpme_db.udfs.jit import Floats, Ints, kernel

FINEST_LEVEL = 24  # 2.4 m at the equator; ids stay under 2^49
WORLD = 1


@kernel
def _spread_bits(bits: int) -> int:
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits << 2) & 0x3333333333333333
    return (bits | bits << 1) & 0x5555555555555555


@kernel
def finest_cell(lon: float, lat: float) -> int:
    """The cell at the finest level that holds a valid position."""
    side = 1 << FINEST_LEVEL
    sine = min(max(math.sin(math.radians(lat)), -0.9999), 0.9999)
    column = min(int((lon / 360 + 0.5) * side), side - 1)
    row = min(max(int((0.5 + math.log((1 + sine) / (1 - sine)) / (4 * math.pi)) * side), 0), side - 1)
    return side * side | _spread_bits(row) << 1 | _spread_bits(column)


@kernel
def cells_at(lon: Floats, lat: Floats, level: int, cells: Ints) -> None:
    for i in range(len(cells)):
        cells[i] = finest_cell(lon[i], lat[i]) >> 2 * (FINEST_LEVEL - level)


def level_of(cells: Ints) -> Ints:
    return (np.frexp(cells)[1] // 2).astype(np.int64)


def ancestors(cells: Ints, level: int) -> Ints:
    """The cells at `level` that hold these, which must be at that level or finer."""
    return cells >> 2 * (level_of(cells) - level)


def level_for(size_m: float, lat: float) -> int:
    """The level whose cells are nearest to that size at that latitude."""
    level = round(math.log2(360 * metres_per_degree_east(min(abs(lat), 85.0)) / max(size_m, 1.0)))
    return min(max(level, 0), FINEST_LEVEL)


def columns_and_rows(cells: Ints) -> tuple[Ints, Ints]:
    bits = cells ^ 1 << 2 * level_of(cells)
    return _even_bits(bits), _even_bits(bits >> 1)


def _even_bits(bits: Ints) -> Ints:
    return sum(((bits >> 2 * place & 1) << place for place in range(FINEST_LEVEL)), np.zeros_like(bits))


def bounds(cells: Ints) -> dict[str, Floats]:
    """Each cell's edges, in degrees."""
    column, row = columns_and_rows(cells)
    side = 2.0 ** level_of(cells)

    def lat(edge: Ints) -> Floats:
        degrees = np.degrees(np.arctan(np.sinh((2 * edge / side - 1) * np.pi)))
        return np.select([edge == 0, edge == side], [-90.0, 90.0], degrees)

    return {
        "min_lon": (column / side - 0.5) * 360,
        "min_lat": lat(row),
        "max_lon": ((column + 1) / side - 0.5) * 360,
        "max_lat": lat(row + 1),
    }


def with_neighbours(cells: Ints) -> Ints:
    """Some cells of one level and the eight around each, sorted."""
    column, row = columns_and_rows(cells)
    level = int(level_of(cells)[0])
    side, bits, steps = 1 << level, np.arange(level), np.array([-1, 0, 1])
    columns = (column[:, None, None, None] + steps[:, None, None]) % side
    rows = np.clip(row[:, None, None, None] + steps[:, None], 0, side - 1)
    pairs = (rows >> bits & 1) << 1 | columns >> bits & 1
    return np.unique((pairs << 2 * bits).sum(axis=-1) | side * side)
