"""The approach network: if a trip ends in a given cell, where in that cell, and when."""

import math
from functools import partial

import numpy as np

from stpme_db.udfs.answers import Ranking
from stpme_db.udfs.geo import METRES_PER_DEGREE, wrap_lon
from stpme_db.udfs.jit import Float32s, Floats, Int32s, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import load, store
from stpme_db.udfs.stpme_plus.arrival import grown, time_slope
from stpme_db.udfs.stpme_plus.examples import Examples
from stpme_db.udfs.stpme_plus.features import (
    DISTRICT,
    HEADING,
    HOUR_OF_DAY,
    INPUTS,
    STATE,
    Features,
    Scales,
    context,
    put_movement,
)
from stpme_db.udfs.stpme_plus.training import Lesson

APPROACH_INPUTS, APPROACH_CONTEXTS = INPUTS + 8, 5
X, Y, SECONDS = range(3)  # the outputs: from the cell's typical end, in its `unit_m`; and as in the arrival network

# A destination cell, as in sql/destinations/stpme_plus/read/ends.sql.
END = np.dtype(
    [("cell_id", "i8"), ("trips", "i8")]
    + [(name, "f8") for name in ("lon", "lat", "spread_m", "unit_m", "min_lon", "min_lat", "max_lon", "max_lat")]
)


def empty_approaches(pairs: int) -> tuple[Float32s, Int32s]:
    """Room for the inputs and contexts of so many pairs of a trip and a cell."""
    return np.empty((pairs, APPROACH_INPUTS), np.float32), np.empty((pairs, APPROACH_CONTEXTS), np.int32)


@inner_kernel
def _way_to(now: Records, end: Records) -> tuple[float, float]:
    return wrap_lon(end["lon"] - now["lon"]) * now["metres_east"], (end["lat"] - now["lat"]) * METRES_PER_DEGREE


@kernel
def describe_approaches(
    trip_m: float, ends: Records, features: Features, cells: Ints, inputs: Float32s, contexts: Int32s
) -> None:
    """Fill in the inputs and contexts for each trip with each of its row of `cells`."""
    for trip in range(len(cells)):
        now = features.situations[trip]
        for rank in range(cells.shape[1]):
            pair, end = trip * cells.shape[1] + rank, ends[cells[trip, rank]]
            store(inputs, pair, 0, load(features.inputs, trip, 0))
            x, y = _way_to(now, end)
            away_m = put_movement(inputs[pair, INPUTS:], x, y, trip_m / 4)
            near = 2 / (away_m + 2 * end["unit_m"]) * min(1.0, 3 * end["unit_m"] / (away_m + 1))
            inputs[pair, INPUTS + 3], inputs[pair, INPUTS + 4] = 2 * x * near, 2 * y * near
            inputs[pair, INPUTS + 5] = near * end["unit_m"]
            inputs[pair, INPUTS + 6] = (x * now["heading_x"] + y * now["heading_y"]) / (away_m + end["unit_m"])
            inputs[pair, INPUTS + 7] = min(end["unit_m"] / trip_m, 2.0)
            contexts[pair, 0] = context(6 << 56 | end["cell_id"])
            contexts[pair, 1] = context(features.contexts[trip, DISTRICT] << 32 ^ end["cell_id"])
            contexts[pair, 2] = features.contexts[trip, HOUR_OF_DAY]
            contexts[pair, 3] = features.contexts[trip, HEADING]
            contexts[pair, 4] = features.contexts[trip, STATE]


@inner_kernel
def read_approaches(
    trip_s: float, ends: Records, situations: Records, outputs: Float32s, own: Floats, ranking: Ranking
) -> None:
    """Fill in points and times. The object's past ends hold the share `own` of a row, and have left their pull."""
    for trip in range(len(ranking.cell)):
        for rank in range(ranking.cell.shape[1]):
            pair, end = trip * ranking.cell.shape[1] + rank, ends[ranking.cell[trip, rank]]
            unit_m = (1 - own[trip, rank]) * end["unit_m"]
            lon = end["lon"] + ranking.lon[trip, rank] + outputs[pair, X] * unit_m / situations[trip]["metres_east"]
            lat = end["lat"] + ranking.lat[trip, rank] + outputs[pair, Y] * unit_m / METRES_PER_DEGREE
            ranking.lon[trip, rank] = min(max(lon, end["min_lon"] + 1e-9), end["max_lon"] - 1e-9)
            ranking.lat[trip, rank] = min(max(lat, end["min_lat"] + 1e-9), end["max_lat"] - 1e-9)
            seconds = trip_s / 2 * grown(outputs[pair, SECONDS])
            ranking.seconds[trip, rank] = ranking.earliest_s[trip, rank] = ranking.latest_s[trip, rank] = seconds


def approach_lesson(scales: Scales, ends: Records, end_cells: Ints, examples: Examples) -> Lesson:
    cells = end_cells[examples.outcomes["trip"]]
    inputs, contexts = empty_approaches(len(cells))
    describe_approaches(scales.trip_m, ends, examples.features, cells[:, None], inputs, contexts)
    grade = partial(_grade, scales.trip_s, ends, cells, examples.features.situations, examples.outcomes)
    return Lesson(inputs, contexts, grade)


@kernel
def _grade(
    trip_s: float,
    ends: Records,
    cells: Ints,
    situations: Records,
    outcomes: Records,
    start: int,
    outputs: Float32s,
    slopes: Float32s,
) -> float:
    loss = 0.0
    for i in range(len(outputs)):
        outcome, end = outcomes[start + i], ends[cells[start + i]]
        x, y = _way_to(situations[start + i], end)
        miss_x = outputs[i, X] - (outcome["x"] - x) / end["unit_m"]
        miss_y = outputs[i, Y] - (outcome["y"] - y) / end["unit_m"]
        miss = math.sqrt(miss_x * miss_x + miss_y * miss_y + 0.1)
        late, slope = time_slope(outputs[i, SECONDS], outcome["seconds"], trip_s)
        loss += miss / 2 + late
        store(slopes, i, 0, 0.0)
        slopes[i, X], slopes[i, Y], slopes[i, SECONDS] = miss_x / miss / 2, miss_y / miss / 2, slope
    return loss
