"""Fitting the three networks to a sample of finished trips."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from stpme_db.udfs.jit import Ints, Records
from stpme_db.udfs.stpme_plus.approach import APPROACH_INPUTS, approach_lesson
from stpme_db.udfs.stpme_plus.arrival import arrival_lesson
from stpme_db.udfs.stpme_plus.calibration import calibrate
from stpme_db.udfs.stpme_plus.destination import destination_lesson
from stpme_db.udfs.stpme_plus.examples import Course, thinned
from stpme_db.udfs.stpme_plus.features import INPUTS, Setting
from stpme_db.udfs.stpme_plus.history import PastTrips, earlier_spans
from stpme_db.udfs.stpme_plus.lanes import LANES
from stpme_db.udfs.stpme_plus.model import Calibration, Model, Networks
from stpme_db.udfs.stpme_plus.network import new_network
from stpme_db.udfs.stpme_plus.training import train
from stpme_db.udfs.trajectories import Trajectories

MOST_CELLS = 512  # of destinations, unless the user asks for a finer grid; each adds to the time of a prediction
HELD_OUT_SHARE, MOST_HELD_OUT = 0.15, 4000  # trips
MOST_EXAM_EXAMPLES = 8000
# The examples that each network may study, given this many trips. It is in proportion to the root of their number.
BUDGET_TRIPS, ARRIVAL_BUDGET, DESTINATION_BUDGET, APPROACH_BUDGET = 250_000, 3_000_000, 1_300_000, 1_000_000


def untrained_networks(trips: int, cells: int) -> Networks:
    """Networks with rows enough for the contexts of that many trips, up to a limit."""
    rows = min(max(1 << (8 * trips).bit_length(), 256), 2**16)
    return Networks(
        arrival=new_network(rows, INPUTS, 96, 64, LANES),
        destination=new_network(min(rows, 2**15), INPUTS, 64, 32, LANES + cells + -cells % LANES),
        approach=new_network(min(rows, 2**14), APPROACH_INPUTS, 32, 32, LANES),
    )


def fit(
    networks: Networks, setting: Setting, ends: Records, past: PastTrips, trips: Trajectories, order: Ints, threads: int
) -> Calibration:
    """Train the networks in place, from the weights they have. Trip i of `past` is `order[i]` of `trips`.

    Each network trains alone, so the result is the same for any number of threads.
    """
    count, model = len(order), Model(setting, ends, past, networks, Calibration())
    shuffle = np.random.default_rng(0).permutation(count)
    trips = thinned(trips, order[shuffle], setting.scales)
    end_cells, spans = past.cell[shuffle].astype(np.int64), earlier_spans(past)[shuffle]
    held = min(int(count * HELD_OUT_SHARE), MOST_HELD_OUT)
    course, exams = Course(setting, trips, range(held, count)), Course(setting, trips, range(held or count))
    held_out = exams.examples(0, min(32 * exams.trips, MOST_EXAM_EXAMPLES))

    effort = min(max(math.sqrt(count / BUDGET_TRIPS), 0.1), 2.0)
    tasks = [
        (
            networks.destination,
            partial(destination_lesson, model.candidates, end_cells, spans),
            DESTINATION_BUDGET * min(1.0, MOST_CELLS / len(ends)),
        ),
        (networks.arrival, partial(arrival_lesson, setting.scales), ARRIVAL_BUDGET),
        (networks.approach, partial(approach_lesson, setting.scales, ends, end_cells), APPROACH_BUDGET),
    ]
    with ThreadPoolExecutor(threads) as pool:
        trainings = [
            pool.submit(train, network, teacher, course, held_out, int(effort * budget))
            for network, teacher, budget in tasks
        ]
    for training in trainings:
        training.result()
    return calibrate(model, held_out, spans[held_out.outcomes["trip"]])
