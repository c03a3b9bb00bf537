"""The arrival network: straight to the way left to go, the time left, and bounds on both. Its loss is the miss."""

import math
from functools import partial

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.geo import METRES_PER_DEGREE, wrap_lon
from stpme_db.udfs.jit import Float32s, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import store
from stpme_db.udfs.stpme_plus.examples import Examples
from stpme_db.udfs.stpme_plus.layout import OUTPUT, Record, Scales
from stpme_db.udfs.stpme_plus.time_left import BOUND_WEIGHT, clipped, time_loss
from stpme_db.udfs.stpme_plus.training import Dataset


@inner_kernel
def point_of(outputs: Float32s, trip: int, now: Record, trip_m: float) -> tuple[float, float, float]:
    """The (lon, lat, radius_m) in a row of outputs."""
    unit_m = trip_m * math.exp(clipped(outputs[trip, OUTPUT.stretch]))
    lon = wrap_lon(now["lon"] + min(max(outputs[trip, OUTPUT.x] * unit_m / now["metres_east"], -180), 180))
    lat = min(max(now["lat"] + outputs[trip, OUTPUT.y] * unit_m / METRES_PER_DEGREE, -90), 90)
    return lon, lat, trip_m * math.exp(clipped(outputs[trip, OUTPUT.radius]))


def arrival_dataset(scales: Scales, examples: Examples) -> Dataset:
    return Dataset(examples.features.inputs, examples.features.contexts, partial(_loss, scales, examples.outcomes))


@kernel
def _loss(scales: Scales, outcomes: Records, start: int, outputs: Float32s, gradients: Float32s) -> float:
    loss = 0.0
    for i in range(len(outputs)):
        outcome, stretch = outcomes[start + i], math.exp(clipped(outputs[i, OUTPUT.stretch]))
        x, y = outputs[i, OUTPUT.x] * stretch, outputs[i, OUTPUT.y] * stretch
        miss_x, miss_y = x - outcome["x"] / scales.trip_m, y - outcome["y"] / scales.trip_m
        miss = math.sqrt(miss_x * miss_x + miss_y * miss_y + 1e-4)
        # A few very long trips must not swamp the rest. Damping by the guess leaves the best guess where it is.
        pull = 1 / (miss * max(1.0, stretch / 6, (abs(x) + abs(y)) / 6))
        store(gradients, i, 0, 0.0)
        gradients[i, OUTPUT.x], gradients[i, OUTPUT.y] = pull * miss_x * stretch, pull * miss_y * stretch
        gradients[i, OUTPUT.stretch] = pull * (miss_x * x + miss_y * y)
        gradients[i, OUTPUT.radius] = BOUND_WEIGHT * ((outputs[i, OUTPUT.radius] > math.log(miss)) - COVERAGE)
        loss += miss + time_loss(outputs, i, outcome["seconds"], scales.trip_s, gradients)
    return loss
