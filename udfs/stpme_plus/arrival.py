"""The arrival network: the way left to go, the time left, and bounds on both. Its loss is the miss itself."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import COVERAGE, Arrivals
from stpme_db.udfs.geo import METRES_PER_DEGREE, wrap_lon
from stpme_db.udfs.jit import Float32s, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import store
from stpme_db.udfs.stpme_plus.examples import Examples
from stpme_db.udfs.stpme_plus.features import Scales
from stpme_db.udfs.stpme_plus.training import Lesson

# The outputs. X and Y give the direction; the others are logarithms, of a multiple of the typical trip.
X, Y, STRETCH, SECONDS, RADIUS, EARLIEST, LATEST = range(7)
TAIL = (1 - COVERAGE) / 2
TIME_WEIGHT, BOUND_WEIGHT = 1.0, 0.1
# The miss counts by the share done to this power. Late in a trip it is small, and would be traded away.
LATE_EMPHASIS = 0.3


class Margins(NamedTuple):
    """Factors on the bounds, which make them hold for COVERAGE of the held-out examples."""

    radius: float = 1.0
    earliest: float = 1.0
    latest: float = 1.0


@inner_kernel
def grown(output: float) -> float:
    return math.exp(min(max(output, -8.0), 6.0))


@inner_kernel
def time_slope(output: float, seconds: float, trip_s: float) -> tuple[float, float]:
    """For an output that gives the time left: the error, in typical trips, and its slope."""
    guess = grown(output) / 2
    error = guess - seconds / trip_s
    return abs(error), math.copysign(min(guess, 3.0), error)


@kernel
def read_arrivals(scales: Scales, margins: Margins, situations: Records, outputs: Float32s, arrivals: Arrivals) -> None:
    for trip in range(len(arrivals.lon)):
        now, unit_m, unit_s = situations[trip], scales.trip_m * grown(outputs[trip, STRETCH]), scales.trip_s / 2
        arrivals.lon[trip] = wrap_lon(now["lon"] + min(max(outputs[trip, X] * unit_m / now["metres_east"], -180), 180))
        arrivals.lat[trip] = min(max(now["lat"] + outputs[trip, Y] * unit_m / METRES_PER_DEGREE, -90), 90)
        arrivals.radius_m[trip] = margins.radius * scales.trip_m * grown(outputs[trip, RADIUS])
        arrivals.seconds[trip] = seconds = unit_s * grown(outputs[trip, SECONDS])
        arrivals.earliest_s[trip] = min(margins.earliest * unit_s * grown(outputs[trip, EARLIEST]), seconds)
        arrivals.latest_s[trip] = max(margins.latest * unit_s * grown(outputs[trip, LATEST]), seconds)
        arrivals.arrived[trip] = math.nan


def arrival_lesson(scales: Scales, examples: Examples) -> Lesson:
    inputs, contexts, _ = examples.features
    emphasis = examples.outcomes["done"].astype(np.float32) ** LATE_EMPHASIS * (1 + LATE_EMPHASIS)
    return Lesson(inputs, contexts, partial(_grade, scales, examples.outcomes, emphasis))


@kernel
def _grade(
    scales: Scales, outcomes: Records, emphasis: Float32s, start: int, outputs: Float32s, slopes: Float32s
) -> float:
    loss = 0.0
    for i in range(len(outputs)):
        outcome, stretch = outcomes[start + i], grown(outputs[i, STRETCH])
        x, y = outputs[i, X] * stretch, outputs[i, Y] * stretch
        miss_x, miss_y = x - outcome["x"] / scales.trip_m, y - outcome["y"] / scales.trip_m
        miss = math.sqrt(miss_x * miss_x + miss_y * miss_y + 1e-4)
        # A few very long trips must not swamp the rest. Damping by the guess leaves the best guess where it is.
        pull = emphasis[start + i] / (miss * max(1.0, stretch / 6, (abs(x) + abs(y)) / 6))
        late, slope = time_slope(outputs[i, SECONDS], outcome["seconds"], scales.trip_s)
        loss += emphasis[start + i] * miss + TIME_WEIGHT * late

        store(slopes, i, 0, 0.0)
        slopes[i, X], slopes[i, Y] = pull * miss_x * stretch, pull * miss_y * stretch
        slopes[i, STRETCH], slopes[i, SECONDS] = pull * (miss_x * x + miss_y * y), TIME_WEIGHT * slope
        log_time = math.log(2 * outcome["seconds"] / scales.trip_s + 1e-3)
        slopes[i, RADIUS] = BOUND_WEIGHT * ((outputs[i, RADIUS] > math.log(miss)) - COVERAGE)
        slopes[i, EARLIEST] = BOUND_WEIGHT * ((outputs[i, EARLIEST] > log_time) - TAIL)
        slopes[i, LATEST] = BOUND_WEIGHT * ((outputs[i, LATEST] > log_time) - (1 - TAIL))
    return loss
