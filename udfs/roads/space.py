"""Points in metres from the Earth's centre: with no projection, no place on Earth is special."""

import math
from typing import Any

import numpy as np

from stpme_db.udfs.geo import EARTH_RADIUS_M
from stpme_db.udfs.jit import Floats, inner_kernel

XYZ = [("x", "f8"), ("y", "f8"), ("z", "f8")]

Point = tuple[float, float, float]


def metres_between(lon: Floats, lat: Floats, to_lon: Floats, to_lat: Floats) -> Floats:
    """Great-circle distances in plain numpy, so that loading a network compiles nothing."""
    lat, to_lat, across = np.radians(lat), np.radians(to_lat), np.sin(np.radians(to_lon - lon) / 2) ** 2
    haversine = np.sin((to_lat - lat) / 2) ** 2 + np.cos(lat) * np.cos(to_lat) * across
    return 2 * EARTH_RADIUS_M * np.arcsin(np.sqrt(np.clip(haversine, 0, 1)))


@inner_kernel
def to_point(lon: float, lat: float) -> Point:
    lon, lat = math.radians(lon), math.radians(lat)
    ring_m = EARTH_RADIUS_M * math.cos(lat)
    return ring_m * math.cos(lon), ring_m * math.sin(lon), EARTH_RADIUS_M * math.sin(lat)


@inner_kernel
def to_lon_lat(p: Point) -> tuple[float, float]:
    return math.degrees(math.atan2(p[1], p[0])), math.degrees(math.atan2(p[2], math.hypot(p[0], p[1])))


@inner_kernel
def point_of(record: Any) -> Point:
    return record.x, record.y, record.z


@inner_kernel
def place(record: Any, p: Point) -> None:
    record.x, record.y, record.z = p


@inner_kernel
def minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner_kernel
def dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner_kernel
def apart_m(a: Point, b: Point) -> float:
    gap = minus(a, b)
    return math.sqrt(dot(gap, gap))


@inner_kernel
def between(a: Point, b: Point, share: float) -> Point:
    return a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1]), a[2] + share * (b[2] - a[2])


@inner_kernel
def direction(a: Point, b: Point) -> Point:
    """The step of a metre from `a` toward `b`; next to none if they are the same."""
    (x, y, z), scale = minus(b, a), 1 / (apart_m(a, b) + 1e-3)
    return x * scale, y * scale, z * scale


@inner_kernel
def bearing(a: Point, b: Point) -> float:
    """Radians clockwise from north, from `a` to `b`."""
    x, y, z = minus(b, a)
    east = (a[0] * y - a[1] * x) * EARTH_RADIUS_M
    north = (a[0] * a[0] + a[1] * a[1]) * z - a[2] * (a[0] * x + a[1] * y)
    return math.atan2(east, north)


@inner_kernel
def angle_between(a: float, b: float) -> float:
    """Radians from 0 to pi between two bearings."""
    return abs((a - b + math.pi) % (2 * math.pi) - math.pi)
