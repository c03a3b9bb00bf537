"""What the nearest past moments say about a trip's end. Each row of `ends` lists one query's, the nearest first."""

import math

from stpme_db.udfs.jit import Floats, Ints, kernel

WEISZFELD_ROUNDS = 20


@kernel
def geometric_medians(ends: Floats, medians: Floats) -> None:
    """For each row of (east, north) in metres, the point with the least mean distance, by Weiszfeld's iteration."""
    for row in range(len(ends)):
        x = y = 0.0
        for round_ in range(WEISZFELD_ROUNDS):
            sum_x = sum_y = total = 0.0
            for i in range(ends.shape[1]):
                east, north = ends[row, i, 0], ends[row, i, 1]
                pull = 1 / math.sqrt((east - x) ** 2 + (north - y) ** 2 + 1) if round_ else 1.0
                sum_x, sum_y, total = sum_x + pull * east, sum_y + pull * north, total + pull
            x, y = sum_x / total, sum_y / total
        medians[row, 0], medians[row, 1] = x, y


@kernel
def find_modes(ends: Floats, radius_m: float, modes: Ints) -> None:
    """For each row, which end has the most others within the radius. Of equals, the nearer neighbour's wins."""
    for row in range(len(ends)):
        most = 0
        for i in range(ends.shape[1]):
            x, y, votes = ends[row, i, 0], ends[row, i, 1], 0
            for j in range(ends.shape[1]):
                votes += (ends[row, j, 0] - x) ** 2 + (ends[row, j, 1] - y) ** 2 <= radius_m * radius_m
            if votes > most:
                most, modes[row] = votes, i
