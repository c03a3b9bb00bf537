"""A hashed grid of cubes that finds the street segments near a point."""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Int32s, Records, inner_kernel, kernel
from stpme_db.udfs.roads.space import apart_m, between, point_of

CUBE_M = 128.0
STRIDE_M = 24.0  # a segment is filed under the cubes of points this far apart


class Nearby(NamedTuple):
    """A segment is known by its first vertex."""

    first_segment: Int32s  # by bucket
    segments: Int32s


def build_nearby(vertices: Records) -> Nearby:
    buckets = 1 << len(vertices).bit_length()
    ends = np.zeros(buckets + 1, np.int32)
    _file_segments(vertices, Nearby(ends, np.empty(0, np.int32)))
    ends = np.cumsum(-ends, dtype=np.int32)
    nearby = Nearby(ends, np.empty(ends[-1], np.int32))
    _file_segments(vertices, nearby)
    return nearby


@inner_kernel
def cube_of(metres: float) -> int:
    return math.floor(metres / CUBE_M)


@inner_kernel
def bucket_of(nearby: Nearby, x: int, y: int, z: int) -> int:
    return (x * 73856093 + y * 19349663 + z) & (len(nearby.first_segment) - 2)


@kernel
def _file_segments(vertices: Records, nearby: Nearby) -> None:
    """One pass of a counting sort of segments into buckets. While `nearby.segments` is empty, it only counts them."""
    for v in range(len(vertices) - 1):
        if vertices[v].street != vertices[v + 1].street:
            continue
        a, b, last_bucket = point_of(vertices[v]), point_of(vertices[v + 1]), -1
        strides = int(apart_m(a, b) / STRIDE_M) + 1
        for stride in range(strides):
            x, y, z = between(a, b, (stride + 0.5) / strides)
            bucket = bucket_of(nearby, cube_of(x), cube_of(y), cube_of(z))
            if bucket != last_bucket:
                nearby.first_segment[bucket] -= 1
                if len(nearby.segments):
                    nearby.segments[nearby.first_segment[bucket]] = v
            last_bucket = bucket
