"""Distances on the Earth, taken as a sphere."""

import math

from stpme_db.udfs.jit import kernel

EARTH_RADIUS_M = 6_371_000.0
METRES_PER_DEGREE = EARTH_RADIUS_M * math.pi / 180
FLAT_DEGREES = 0.05  # over a shorter step, taking the Earth as flat is right to seven digits


@kernel
def wrap_lon(degrees: float) -> float:
    """A longitude, or a difference of two, brought back across the 180th meridian."""
    if degrees > 180.0:
        return degrees - 360.0
    return degrees + 360.0 if degrees < -180.0 else degrees


@kernel
def metres_per_degree_east(lat: float) -> float:
    return METRES_PER_DEGREE * math.cos(math.radians(lat))


@kernel
def distance_m(lon: float, lat: float, to_lon: float, to_lat: float) -> float:
    """The great-circle distance."""
    if abs(to_lon - lon) + abs(to_lat - lat) < FLAT_DEGREES:
        x, y = (to_lon - lon) * metres_per_degree_east((lat + to_lat) / 2), (to_lat - lat) * METRES_PER_DEGREE
        return math.sqrt(x * x + y * y)
    across = math.sin(math.radians(to_lon - lon) / 2) ** 2
    along = math.sin(math.radians(to_lat - lat) / 2) ** 2
    haversine = along + math.cos(math.radians(lat)) * math.cos(math.radians(to_lat)) * across
    return 2 * EARTH_RADIUS_M * math.asin(min(math.sqrt(haversine), 1.0))
