"""The loop that trains a network: a falling rate, a running mean of the weights, and early stopping."""

import math
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Float32s, Int32s, kernel
from stpme_db.udfs.jit.lanes import LANES, load, store
from stpme_db.udfs.stpme_plus.examples import Course, Examples
from stpme_db.udfs.stpme_plus.network import Learner, Network, copy_of, run

BATCH, CHUNK = 256, 4096  # examples in a step, and made at a time
LAYER_RATE, ROW_RATE = 4e-3, 0.35
WARM_UP = 1 / 30  # of the budget
EXAMS = 16  # in a whole budget, and more at its start
NEWEST_SHARE = 0.4  # of the running mean, at each exam

# Guards against learning trips by heart. They are at full strength up to FEW_TRIPS, and fade beyond.
FEW_TRIPS = 15_000
ROW_PENALTY = 2.0
CONTEXTS_HIDDEN = 0.2


class Lesson(NamedTuple):
    """Examples as one network takes them."""

    inputs: Float32s
    contexts: Int32s
    # Given the number of the first example, outputs, and room for the loss's slopes: fills that, and gives the loss.
    grade: Callable[[int, Float32s, Float32s], float]


Teacher = Callable[[Examples], Lesson]


class Plan(NamedTuple):
    budget: float  # of examples
    trips_before: int  # that the network has learned from; the more, the less the course may move it
    given_up: Event


def train(network: Network, teacher: Teacher, course: Course, held_out: Examples, plan: Plan) -> None:
    """Leave in `network` the weights that did best on the held-out examples."""
    exam, trips = teacher(held_out), plan.trips_before + course.trips
    caution, boldness = min(1.0, FEW_TRIPS / trips), course.trips / trips
    shrink = caution * ROW_PENALTY / (_uses(network, teacher, course) / boldness + 0.5)
    learner = Learner(copy_of(network), BATCH, shrink.astype(np.float32), decay=1000 / (1000 + trips))
    shown = np.random.default_rng(0).random((CHUNK, exam.contexts.shape[1])) > caution * CONTEXTS_HIDDEN
    mean, chunks, studied, best_at, best_loss = copy_of(network), math.ceil(plan.budget / CHUNK), 0, 0, math.inf
    while studied < min(chunks, 2 * best_at + 4):
        stop = min(studied + max(min(studied // 4, chunks // EXAMS), course.trips // CHUNK // 2, 1), chunks)
        for chunk in range(studied, stop):
            if plan.given_up.is_set():
                return
            inputs, contexts, grade = teacher(course.examples(chunk * CHUNK, CHUNK))
            pace = min((chunk + 1) / chunks / WARM_UP, 1 - chunk / chunks)
            _study(learner, Lesson(inputs, contexts * shown, grade), boldness * pace)
        for averaged, weights in zip(mean, learner.network, strict=True):
            _blend(averaged, weights, NEWEST_SHARE if studied else 1.0)
        studied, loss = stop, _loss(mean, exam)
        if loss < best_loss:
            best_at, best_loss = studied, loss
            for best, averaged in zip(network, mean, strict=True):
                best[:] = averaged


def _study(learner: Learner, lesson: Lesson, pace: float) -> None:
    for start in range(0, CHUNK, BATCH):
        inputs, contexts = lesson.inputs[start : start + BATCH], lesson.contexts[start : start + BATCH]
        lesson.grade(start, learner.forward(inputs, contexts), learner.slopes.last)
        learner.backward(inputs, contexts, LAYER_RATE * pace, ROW_RATE * pace)


def _loss(network: Network, exam: Lesson) -> float:
    loss = 0.0
    for start in range(0, len(exam.inputs), BATCH):
        outputs = run(network, exam.inputs[start : start + BATCH], exam.contexts[start : start + BATCH])
        loss += exam.grade(start, outputs, np.empty_like(outputs))
    return loss


def _uses(network: Network, teacher: Teacher, course: Course) -> Float32s:
    """How often each row is used in one pass through the trips. A penalty over this is the same for every row."""
    count = min(max(course.trips, CHUNK), 8 * CHUNK)
    rows = teacher(course.examples(0, count)).contexts.ravel() & len(network.rows) - 1
    return np.bincount(rows, minlength=len(network.rows)) * (course.trips / count)


@kernel
def _blend(mean: Float32s, weights: Float32s, share: float) -> None:
    for i in range(len(mean)):
        for j in range(0, mean.shape[1], LANES):
            store(mean, i, j, load(mean, i, j) * (1 - share) + load(weights, i, j) * share)
