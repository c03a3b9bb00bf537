"""The approach network: if a trip ends in a given cell, where in that cell, and when."""

import math
from functools import partial

import numpy as np

from stpme_db.udfs.geo import METRES_PER_DEGREE, wrap_lon
from stpme_db.udfs.jit import Float32s, Int32s, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import LANES, load, store
from stpme_db.udfs.stpme_plus.examples import Examples
from stpme_db.udfs.stpme_plus.features import Features, context, put_movement
from stpme_db.udfs.stpme_plus.layout import (
    APPROACH_CONTEXT,
    APPROACH_INPUT,
    APPROACH_INPUTS,
    CONTEXT,
    INPUTS,
    OUTPUT,
    Record,
    Scales,
)
from stpme_db.udfs.stpme_plus.time_left import time_loss
from stpme_db.udfs.stpme_plus.training import Dataset


def empty_approaches(pairs: int) -> tuple[Float32s, Int32s]:
    """Room for the inputs and contexts of so many pairs of a trip and a cell."""
    return np.empty((pairs, APPROACH_INPUTS), np.float32), np.empty((pairs, len(APPROACH_CONTEXT)), np.int32)


@inner_kernel
def _way_to(now: Record, end: Record) -> tuple[float, float]:
    return wrap_lon(end["lon"] - now["lon"]) * now["metres_east"], (end["lat"] - now["lat"]) * METRES_PER_DEGREE


@kernel
def describe_approaches(
    trip_m: float, ends: Records, features: Features, cells: Ints, inputs: Float32s, contexts: Int32s
) -> None:
    """Fill in the inputs and contexts for each trip with each of its row of `cells`."""
    for trip in range(len(cells)):
        now, of_trip = features.situations[trip], features.contexts[trip]
        for rank in range(cells.shape[1]):
            pair, end = trip * cells.shape[1] + rank, ends[cells[trip, rank]]
            for column in (0, INPUTS - LANES):  # two copies that overlap cover the trip's inputs
                store(inputs, pair, column, load(features.inputs, trip, column))
            (x, y), of_cell, unit_m = _way_to(now, end), inputs[pair, INPUTS:], end["unit_m"]
            away_m = put_movement(of_cell[APPROACH_INPUT.way :], x, y, trip_m / 4)
            near = 2 / (away_m + 2 * unit_m) * min(1.0, 3 * unit_m / (away_m + 1))
            of_cell[APPROACH_INPUT.near_x], of_cell[APPROACH_INPUT.near_y] = 2 * x * near, 2 * y * near
            of_cell[APPROACH_INPUT.nearness] = near * unit_m
            of_cell[APPROACH_INPUT.ahead] = (x * now["heading_x"] + y * now["heading_y"]) / (away_m + unit_m)
            of_cell[APPROACH_INPUT.size] = min(unit_m / trip_m, 2.0)
            cell_id = end["cell_id"]
            contexts[pair, APPROACH_CONTEXT.cell] = context(6 << 56 | cell_id)
            contexts[pair, APPROACH_CONTEXT.district_and_cell] = context(of_trip[CONTEXT.district] << 32 ^ cell_id)
            contexts[pair, APPROACH_CONTEXT.hour] = of_trip[CONTEXT.hour]
            contexts[pair, APPROACH_CONTEXT.tile_and_heading] = of_trip[CONTEXT.tile_and_heading]
            contexts[pair, APPROACH_CONTEXT.state] = of_trip[CONTEXT.state]


def approach_dataset(scales: Scales, ends: Records, end_cells: Ints, examples: Examples) -> Dataset:
    cells = end_cells[examples.outcomes["trip"]]
    inputs, contexts = empty_approaches(len(cells))
    describe_approaches(scales.trip_m, ends, examples.features, cells[:, None], inputs, contexts)
    loss = partial(_loss, scales.trip_s, ends, cells, examples.features.situations, examples.outcomes)
    return Dataset(inputs, contexts, loss)


@kernel
def _loss(
    trip_s: float,
    ends: Records,
    cells: Ints,
    situations: Records,
    outcomes: Records,
    start: int,
    outputs: Float32s,
    gradients: Float32s,
) -> float:
    loss = 0.0
    for i in range(len(outputs)):
        outcome, end = outcomes[start + i], ends[cells[start + i]]
        x, y = _way_to(situations[start + i], end)
        miss_x = outputs[i, OUTPUT.x] - (outcome["x"] - x) / end["unit_m"]
        miss_y = outputs[i, OUTPUT.y] - (outcome["y"] - y) / end["unit_m"]
        miss = math.sqrt(miss_x * miss_x + miss_y * miss_y + 0.1)
        store(gradients, i, 0, 0.0)
        gradients[i, OUTPUT.x], gradients[i, OUTPUT.y] = miss_x / miss / 2, miss_y / miss / 2
        loss += miss / 2 + time_loss(outputs, i, outcome["seconds"], trip_s, gradients)
    return loss
