"""From probabilities over cells to one point and a radius."""

import math

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.geo import METRES_PER_DEGREE, metres_per_degree_east, wrap_lon
from stpme_db.udfs.grid import Places
from stpme_db.udfs.jit import Float32s, Floats, Ints, simd_kernel

WEISZFELD_ROUNDS = 12
BISECTION_ROUNDS = 10


@simd_kernel
def least_miss(
    places: Places, cells: Ints, chances: Floats, work: Float32s, held: float = COVERAGE
) -> tuple[float, float, float]:
    """The (lon, lat) with the least expected miss, and the radius around it that holds a share `held` of the chances.

    This is the geometric median, by Weiszfeld's iteration from the first cell, which should be a likely one.
    `work` has four rows, each at least as long as `cells`.
    """
    lon, lat = places.lon[cells[0]], places.lat[cells[0]]
    east = metres_per_degree_east(lat)
    x, y, blur, weight = work[0], work[1], work[2], work[3]
    for i, cell in enumerate(cells):
        x[i], y[i] = wrap_lon(places.lon[cell] - lon) * east, (places.lat[cell] - lat) * METRES_PER_DEGREE
        blur[i], weight[i] = places.spread_m[cell] ** 2 + 1, chances[i]
    at_x = at_y = zero = x[0]
    for round_ in range(WEISZFELD_ROUNDS):
        sum_x = sum_y = total = zero
        for i in range(len(cells)):
            pull = weight[i] / math.sqrt((x[i] - at_x) ** 2 + (y[i] - at_y) ** 2 + blur[i]) if round_ else weight[i]
            sum_x, sum_y, total = sum_x + pull * x[i], sum_y + pull * y[i], total + pull
        at_x, at_y = sum_x / total, sum_y / total
    for i in range(len(cells)):
        x[i] = (x[i] - at_x) ** 2 + (y[i] - at_y) ** 2
    radius_m = _radius_m(x[: len(cells)], blur, weight, held)
    return wrap_lon(lon + at_x / east), lat + at_y / METRES_PER_DEGREE, radius_m


@simd_kernel
def _radius_m(squares: Float32s, blur: Float32s, weight: Float32s, held: float) -> float:
    """Bisect on a log scale. Within a cell, the squared miss is taken as even up to twice the squared spread."""
    low, high = 1.0, 2e7
    for _ in range(BISECTION_ROUNDS):
        radius_m, within, total = math.sqrt(low * high), 0.0, 0.0
        for i in range(len(squares)):
            within += weight[i] * min(max((radius_m * radius_m - squares[i]) / (2 * blur[i]), 0.0), 1.0)
            total += weight[i]
        low, high = (radius_m, high) if within < held * total else (low, radius_m)
    return high
