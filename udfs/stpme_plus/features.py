"""What the networks are told about a trip under way.

Movement is read at fixed lags in time, between fixes where need be, so that the rate of sampling matters little.
It is measured from the last fix, in units of the typical trip, so that nothing depends on the place or the vehicle.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from stpme_db.udfs.clock import DAY, HOUR, SECOND, is_weekend, local_time
from stpme_db.udfs.geo import METRES_PER_DEGREE, metres_per_degree_east, wrap_lon
from stpme_db.udfs.grid import deepest_node
from stpme_db.udfs.jit import Float32s, Int32s, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import LANES
from stpme_db.udfs.quadtree import FINEST_LEVEL, finest_cell
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.trajectories import Trajectories

INPUTS, CONTEXTS = LANES, 12
DISTRICT, HOUR_OF_DAY, HEADING, STATE = 0, 1, 3, 10  # the contexts that the approach network shares
STEPS_A_TRIP = 10

# Where a trip stands. The origin is in metres from the last fix; the heading is at most 1 long, and 0 at rest.
SITUATION = np.dtype(
    [(name, "f8") for name in ("lon", "lat", "metres_east", "origin_x", "origin_y", "heading_x", "heading_y", "day")]
)
Situation = Any  # one record of that type


class Scales(NamedTuple):
    """What is typical of the training trips."""

    trip_m: float
    trip_s: float
    gap_s: float  # between fixes
    level: int  # of the quadtree cells nearest to a third of a trip wide


class Setting(NamedTuple):
    space: StateSpace
    scales: Scales
    location_entropy: Float32s  # Eq. 5 for each node of the state grid, then for OUTSIDE; standardised
    time_entropy: Float32s  # Eq. 6 for each timeslot; standardised


class Features(NamedTuple):
    inputs: Float32s
    contexts: Int32s  # hashes
    situations: Records


def empty_features(size: int) -> Features:
    return Features(
        np.empty((size, INPUTS), np.float32), np.empty((size, CONTEXTS), np.int32), np.empty(size, SITUATION)
    )


def features_of(setting: Setting, trajectories: Trajectories) -> Features:
    features = empty_features(len(trajectories.offsets) - 1)
    describe(setting, trajectories, features)
    return features


@inner_kernel
def context(key: int) -> int:
    """A 30-bit hash, on which stored weights depend. Keys of different kinds differ in their top byte."""
    bits = np.uint64(key) * np.uint64(0xD1B54A32D192ED03)
    bits = (bits ^ bits >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(bits >> np.uint64(34))  # type: ignore[return-value]


@inner_kernel
def squash(ratio: float) -> float:
    """Roughly ln(1 + ratio), from the bits of the float: a straight line between powers of two."""
    return np.float32(1 + ratio).view(np.int32) * (math.log(2) / 2**23) - 127 * math.log(2)


@inner_kernel
def put_movement(inputs: Float32s, x: float, y: float, unit_m: float) -> float:
    """Write a movement as three inputs, its direction and its squashed length, and return the length."""
    length = math.sqrt(x * x + y * y)
    inverse = 1 / (length + 0.1 * unit_m)
    inputs[0], inputs[1], inputs[2] = x * inverse, y * inverse, squash(length / unit_m)
    return length


@inner_kernel
def _octant(x: float, y: float, least_m: float) -> int:
    """Which of eight sectors, centred on the points of the compass, a movement lies in; 4 for none."""
    slack = max(0.4142 * max(abs(x), abs(y)), least_m)
    return 3 * ((x > slack) + (x >= -slack)) + (y > slack) + (y >= -slack)


@inner_kernel
def _position_before(fixes: Trajectories, first: int, last: int, lag: float, east: float) -> tuple[float, float]:
    """Where a trip was `lag` microseconds before its last fix, or where it began, in metres from that fix."""
    _, ts, lon, lat = fixes
    before, after, share = first, first, 0.0
    if lag < ts[last] - ts[first]:
        then = ts[last] - int(lag)
        before = min(first + int((last - first) * ((then - ts[first]) / (ts[last] - ts[first]))), last - 1)
        while ts[before] > then:
            before -= 1
        while ts[before + 1] < then:
            before += 1
        after, share = before + 1, (then - ts[before]) / (ts[before + 1] - ts[before])
    x = wrap_lon(lon[before] - lon[last]) + share * wrap_lon(lon[after] - lon[before])
    return x * east, (lat[before] - lat[last] + share * (lat[after] - lat[before])) * METRES_PER_DEGREE


@inner_kernel
def _wave(turns: float) -> float:
    """A smooth wave of period 1 between -1 and 1, at a fraction of a cosine's cost."""
    ramp = 4 * abs(turns - math.floor(turns) - 0.5) - 1
    return ramp * (1.5 - 0.5 * ramp * ramp)


@inner_kernel
def _put_movements(
    scales: Scales, fixes: Trajectories, trip: int, inputs: Float32s, now: Situation
) -> tuple[float, float]:
    """Write inputs 0 to 21 and the situation's origin and heading; return where the trip was a step ago."""
    first, last, east = fixes.offsets[trip], fixes.offsets[trip + 1] - 1, now["metres_east"]
    trip_m, trip_us, gap = scales.trip_m, scales.trip_s * SECOND, scales.gap_s * SECOND
    gone, step = float(fixes.ts[last] - fixes.ts[first]), max(gap, trip_us / STEPS_A_TRIP)

    x, y = _position_before(fixes, first, last, max(gap, step / 4), east)
    put_movement(inputs[trip, 0:], x, y, trip_m / 16)
    step_x, step_y = _position_before(fixes, first, last, step, east)
    put_movement(inputs[trip, 3:], step_x, step_y, trip_m / 8)
    x, y = _position_before(fixes, first, last, 2 * step, east)
    put_movement(inputs[trip, 6:], x - step_x, y - step_y, trip_m / 8)
    half_x, half_y = _position_before(fixes, first, last, gone / 2, east)
    path_m = put_movement(inputs[trip, 9:], half_x, half_y, trip_m / 4)
    x, y = _position_before(fixes, first, last, gone, east)
    path_m += put_movement(inputs[trip, 12:], x - half_x, y - half_y, trip_m / 4)
    away_m = put_movement(inputs[trip, 15:], x, y, trip_m / 2)

    inputs[trip, 18] = squash(4 * gone / trip_us) - 1
    inputs[trip, 19] = 2 * away_m / (path_m + trip_m / 200) - 1
    inputs[trip, 20] = squash(path_m / trip_m * trip_us / (gone + trip_us / 500))
    inputs[trip, 21] = squash(max(fixes.ts[last] - fixes.ts[last - 1], gap) / step) if last > first else -1.0
    now["origin_x"], now["origin_y"] = x, y
    now["heading_x"], now["heading_y"] = -inputs[trip, 3], -inputs[trip, 4]
    return step_x, step_y


@kernel
def describe(setting: Setting, fixes: Trajectories, features: Features) -> None:
    (space, scales, location_entropy, time_entropy), (inputs, contexts, situations) = setting, features
    shift = 2 * (FINEST_LEVEL - scales.level)  # each 2 less halves a tile's side
    for trip in range(len(inputs)):
        first, last, now = fixes.offsets[trip], fixes.offsets[trip + 1] - 1, situations[trip]
        lon, lat, local = fixes.lon[last], fixes.lat[last], local_time(space.clock, fixes.ts[last])
        east, day, weekend = metres_per_degree_east(lat), local % DAY / DAY, is_weekend(local)
        now["lon"], now["lat"], now["metres_east"], now["day"] = lon, lat, east, day
        x, y = _put_movements(scales, fixes, trip, inputs, now)

        here, origin = finest_cell(lon, lat), finest_cell(fixes.lon[first], fixes.lat[first])
        cell = deepest_node(space.grid, here)
        previous = deepest_node(space.grid, finest_cell(wrap_lon(lon + x / east), lat + y / METRES_PER_DEGREE))
        cell_id, slot = space.grid.node_ids[cell], int(day * space.timeslots) + space.timeslots * weekend
        inputs[trip, 22], inputs[trip, 23] = location_entropy[cell], time_entropy[slot]
        inputs[trip, 24], inputs[trip, 25] = weekend, 1.0
        for i, turns in enumerate((day, 2 * day, local / (7 * DAY))):
            inputs[trip, 26 + 2 * i], inputs[trip, 27 + 2 * i] = _wave(turns), _wave(turns + 0.25)

        heading = _octant(x, y, scales.trip_m / 100)
        bearing = _octant(now["origin_x"], now["origin_y"], scales.trip_m / 100)
        tile = here >> shift
        contexts[trip, DISTRICT] = context(tile >> 4)
        contexts[trip, HOUR_OF_DAY] = context(1 << 56 | local % DAY // HOUR * 2 + weekend)
        contexts[trip, 2] = context(2 << 56 | tile * 9 + bearing)
        contexts[trip, HEADING] = context(3 << 56 | (here >> shift - 2) * 9 + heading)
        contexts[trip, 4] = context(tile)
        contexts[trip, 5] = context(here >> shift - 4)
        contexts[trip, 6] = context(3 << 56 | (here >> shift - 6) * 9 + heading)
        contexts[trip, 7] = context(here >> shift - 8)
        contexts[trip, 8] = context(here >> shift - 10)
        contexts[trip, 9] = context(4 << 56 | origin >> shift - 2)
        contexts[trip, STATE] = context(5 << 56 | cell_id)
        contexts[trip, 11] = context(context(space.grid.node_ids[previous] * 256 + slot) << 32 ^ cell_id)
