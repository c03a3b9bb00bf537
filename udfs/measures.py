"""Measures and geometry of clean trajectories, which need no model."""

import math

import numpy as np

from stpme_db.udfs.geo import METRES_PER_DEGREE, distance_m, metres_per_degree_east, wrap_lon
from stpme_db.udfs.jit import Bytes, Floats, Ints, kernel
from stpme_db.udfs.ordered import count_up_to
from stpme_db.udfs.trajectories import Trajectories


@kernel
def measure_lengths(trajectories: Trajectories, lengths_m: Floats) -> None:
    offsets, _, lon, lat = trajectories
    for trip in range(len(lengths_m)):
        lengths_m[trip] = 0.0
        for i in range(offsets[trip] + 1, offsets[trip + 1]):
            lengths_m[trip] += distance_m(lon[i - 1], lat[i - 1], lon[i], lat[i])


@kernel
def measure_reaches(trajectories: Trajectories, reaches_m: Floats) -> None:
    """Roughly how far each trajectory gets from its first fix, which does not depend on the sampling rate."""
    offsets, _, lon, lat = trajectories
    for trip in range(len(reaches_m)):
        first, farthest = offsets[trip], 0.0
        east = metres_per_degree_east(lat[first])
        for i in range(first, offsets[trip + 1]):
            x, y = wrap_lon(lon[i] - lon[first]) * east, (lat[i] - lat[first]) * METRES_PER_DEGREE
            farthest = max(farthest, x * x + y * y)
        reaches_m[trip] = math.sqrt(farthest)


@kernel
def count_first_shares(trajectories: Trajectories, shares: Floats, counts: Ints) -> None:
    """How many of each trajectory's fixes lie within the first share of its duration; none for NaN."""
    for trip, share in enumerate(shares):
        ts = trajectories.ts[trajectories.offsets[trip] : trajectories.offsets[trip + 1]]
        counts[trip] = 0 if math.isnan(share) else count_up_to(ts, ts[0] + round(share * (ts[-1] - ts[0])))


def lines_as_wkb(trajectories: Trajectories) -> tuple[Ints, Bytes]:
    """The offsets and bytes of one WKB line for each trajectory. A lone fix is repeated, as a line needs two."""
    sizes = np.diff(trajectories.offsets)
    points = np.column_stack([trajectories.lon, trajectories.lat]).astype("<f8")
    points = np.repeat(points, np.repeat(np.where(sizes == 1, 2, 1), sizes), axis=0)
    headers = np.zeros(len(sizes), [("little_endian", "u1"), ("type", "<u4"), ("points", "<u4")])
    headers["little_endian"], headers["type"], headers["points"] = 1, 2, np.maximum(sizes, 2)
    offsets = np.append(0, np.cumsum(headers.itemsize + 16 * np.maximum(sizes, 2)))
    in_header = np.zeros(offsets[-1], bool)
    in_header[offsets[:-1, None] + np.arange(headers.itemsize)] = True
    wkb = np.empty(offsets[-1], np.uint8)
    wkb[in_header], wkb[~in_header] = headers.view(np.uint8), points.view(np.uint8).ravel()
    return offsets, wkb
