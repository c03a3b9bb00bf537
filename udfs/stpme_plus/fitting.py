"""Fitting the three networks to a sample of finished trips."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import NamedTuple

from stpme_db.udfs.jit import Ints
from stpme_db.udfs.jit.lanes import LANES
from stpme_db.udfs.stpme_plus.approach import APPROACH_INPUTS, approach_lesson
from stpme_db.udfs.stpme_plus.arrival import arrival_lesson
from stpme_db.udfs.stpme_plus.calibration import calibrate
from stpme_db.udfs.stpme_plus.destination import destination_lesson
from stpme_db.udfs.stpme_plus.examples import Course
from stpme_db.udfs.stpme_plus.features import INPUTS
from stpme_db.udfs.stpme_plus.model import Calibration, Model, Networks
from stpme_db.udfs.stpme_plus.network import new_network
from stpme_db.udfs.stpme_plus.training import Plan, train
from stpme_db.udfs.trajectories import Trajectories

MOST_CELLS = 512  # of destinations, unless the user asks for a finer grid; each adds to the time of a prediction
HELD_OUT_SHARE, MOST_HELD_OUT = 0.15, 4000  # trips
MOST_EXAM_EXAMPLES = 8000
RECALIBRATED_SHARE = 0.25  # new trips that are less of the whole than this are too one-sided to calibrate on
# The examples that each network may study, given this many trips. Within limits, it follows their number's root.
BUDGET_TRIPS, ARRIVAL_BUDGET, DESTINATION_BUDGET, APPROACH_BUDGET = 300_000, 3_000_000, 1_100_000, 800_000


class Sample(NamedTuple):
    """Finished trips in a random order."""

    trips: Trajectories
    end_cells: Ints
    spans: Ints  # for each, the start and stop of its object's earlier trips among the model's past trips


def rows_for(trips: int) -> int:
    """Rows enough for the contexts of that many trips, up to a limit."""
    return min(max(1 << (8 * trips).bit_length(), 2**12), 2**16)


def untrained_networks(rows: int, cells: int) -> Networks:
    return Networks(
        arrival=new_network(rows, INPUTS, 64, 64, LANES),
        destination=new_network(min(rows, 2**15), INPUTS, 64, 32, LANES + cells + -cells % LANES),
        approach=new_network(min(rows, 2**14), APPROACH_INPUTS, 32, 32, LANES),
    )


def fit(model: Model, sample: Sample, trips_before: int, threads: int) -> Calibration:
    """Train the model's networks in place, on from the `trips_before` that they have learned.

    Each network trains alone, so the result is the same for any number of threads.
    """
    (arrival, destination, approach), scales, count = model.networks, model.setting.scales, len(sample.spans)
    _, end_cells, spans = sample
    held = min(math.ceil(count * HELD_OUT_SHARE), MOST_HELD_OUT, count - 1)
    course, exams = (Course(model.setting, sample.trips, among) for among in (range(held, count), range(held or count)))
    held_out = exams.examples(0, min(32 * exams.trips, MOST_EXAM_EXAMPLES))

    trips = trips_before + count
    effort = min(max(math.sqrt(trips / BUDGET_TRIPS), 0.11), 1.3) * count / trips
    destination_budget = DESTINATION_BUDGET * min(1.0, MOST_CELLS / len(model.ends))
    tasks = [
        (arrival, partial(arrival_lesson, scales), ARRIVAL_BUDGET),
        (destination, partial(destination_lesson, model.candidates, end_cells, spans), destination_budget),
        (approach, partial(approach_lesson, scales, model.ends, end_cells), APPROACH_BUDGET),
    ]
    given_up = Event()
    with ThreadPoolExecutor(threads) as pool:
        try:
            trainings = [
                pool.submit(train, network, teacher, course, held_out, Plan(effort * budget, trips_before, given_up))
                for network, teacher, budget in tasks
            ]
            for training in trainings:
                training.result()
        finally:
            given_up.set()  # so that Ctrl-C does not wait for the networks
    if count < RECALIBRATED_SHARE * trips:
        return model.calibration
    return calibrate(model, held_out, spans[held_out.outcomes["trip"]], exams.trips)
