"""The networks' kernels against plain numpy, and their slopes against differences of their losses."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stpme_db.udfs.answers import empty_ranking
from stpme_db.udfs.clock import UTC_CLOCK
from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.jit.lanes import LANES
from stpme_db.udfs.stpme_plus import arrival, destination
from stpme_db.udfs.stpme_plus.approach import END, approach_lesson
from stpme_db.udfs.stpme_plus.examples import OUTCOME, Examples
from stpme_db.udfs.stpme_plus.features import CONTEXTS, INPUTS, SITUATION, Features, Scales
from stpme_db.udfs.stpme_plus.history import REMEMBERED, PastTrips, earlier_spans, find_spans, history_of
from stpme_db.udfs.stpme_plus.network import Learner, copy_of, new_network, run
from stpme_db.udfs.stpme_plus.readout import rank_cells

SCALES = Scales(trip_m=2000.0, trip_s=600.0, gap_s=30.0, level=15)
CELLS, PAST = 40, 45


def random_network(random):
    network = new_network(64, 12, 64, 32, 96)
    for weights in network:
        weights[:] = random.normal(0, 0.2, weights.shape)
    return network


def random_batch(random, size):
    return random.normal(size=(size, 12)).astype(np.float32), random.integers(2**30, size=(size, 3), dtype=np.int32)


def plain_layers(network, inputs, contexts):
    first = np.maximum(inputs @ network.first + network.rows[contexts % 64].sum(axis=1), 0)
    second = np.maximum(first @ network.second, 0)
    return first, second, second @ network.last


@given(st.integers(0, 13), st.integers(0, 99))
def test_a_network_computes_what_numpy_does_for_any_number_of_examples(size, seed):
    random = np.random.default_rng(seed)
    network, batch = random_network(random), random_batch(random, size)
    assert run(network, *batch) == pytest.approx(plain_layers(network, *batch)[-1], abs=1e-4)


def test_a_step_is_that_of_plain_adam_and_adagrad():
    random = np.random.default_rng(0)
    before, (inputs, _), slopes = random_network(random), random_batch(random, 8), random.normal(size=(8, 96))
    contexts = np.arange(24, dtype=np.int32).reshape(8, 3)
    learner = Learner(copy_of(before), 8, np.full(64, 0.5, np.float32), decay=0.25)
    learner.forward(inputs, contexts)
    learner.slopes.last[:] = slopes
    learner.backward(inputs, contexts, layer_rate=0.01, row_rate=0.1)

    first, second, _ = plain_layers(before, inputs, contexts)
    of_second = slopes @ before.last.T * (second > 0)
    of_first = of_second @ before.second.T * (first > 0)
    rate = 0.01 * np.sqrt(0.005)
    layer_slopes = [inputs.T @ of_first, first.T @ of_second, second.T @ slopes]
    for old, new, slope in zip(before[1:], learner.network[1:], layer_slopes, strict=True):
        step = rate * 0.1 * slope / (np.sqrt(0.005) * abs(slope) + 1e-6)
        assert new == pytest.approx(old * (1 - rate * 0.25) - step, abs=1e-5)
    of_rows = of_first.repeat(3, axis=0)
    step = 0.1 / np.sqrt(1 + (of_rows**2).mean(axis=1, keepdims=True))
    assert learner.network.rows[:24] == pytest.approx(before.rows[:24] / (1 + step / 2) - step * of_rows, abs=1e-5)
    assert (learner.network.rows[24:] == before.rows[24:]).all()


@pytest.fixture
def world():
    """Cells and one object's past trips on both sides of the 180th meridian, and one example among them."""
    random = np.random.default_rng(0)

    def places(count):
        return (random.normal(0, 0.02, count) + 360) % 360 - 180, random.normal(0, 0.02, count)

    ends = np.zeros(CELLS, END)
    ends["lon"], ends["lat"] = places(CELLS)
    ends["trips"], ends["unit_m"] = random.integers(1, 99, CELLS), 200
    cells = random.integers(8, size=PAST, dtype=np.int32)
    ended = ends["lon"][cells], ends["lat"][cells] + random.normal(0, 0.001, PAST)
    past = PastTrips(np.ones(PAST, np.int64), cells, random.integers(10**12, size=PAST), *places(PAST), *ended)
    now = np.array([(179.99, 0.01, METRES_PER_DEGREE, -900, 400, 0.6, -0.7, 0.3)], SITUATION)
    features = Features(np.zeros((1, INPUTS), np.float32), np.zeros((1, CONTEXTS), np.int32), now)
    examples = Examples(features, np.array([(0, 1500, -700, 420, 0.4567)], OUTCOME))
    return ends, past, destination.candidates_of(ends, history_of(past, UTC_CLOCK), SCALES.trip_m), examples


@pytest.mark.parametrize("network", ["arrival", "destination", "approach"])
def test_slopes_are_those_of_the_loss(world, network):
    ends, _, candidates, examples = world
    truth, spans = np.array([3]), np.array([[0, PAST]])
    lesson, width, graded = {
        "arrival": (arrival.arrival_lesson(SCALES, examples), LANES, range(arrival.RADIUS)),
        "destination": (
            destination.destination_lesson(candidates, truth, spans, examples),
            3 * LANES,
            range(3 * LANES),
        ),
        "approach": (approach_lesson(SCALES, ends, truth, examples), LANES, range(LANES)),
    }[network]
    outputs = np.random.default_rng(1).normal(0, 0.3, (1, width)).astype(np.float32)
    outputs[0, 11] = 3  # in the destination network, this gives past ends their share
    slopes, spare = np.empty_like(outputs), np.empty_like(outputs)
    lesson.grade(0, outputs, slopes)
    assert abs(slopes).max() > 0.1
    for i in graded:
        nudge = 0.02 * np.eye(width, dtype=np.float32)[i]
        rise = lesson.grade(0, outputs + nudge, spare) - lesson.grade(0, outputs - nudge, spare)
        assert slopes[0, i] == pytest.approx(rise / 0.04, abs=0.01), i


@pytest.mark.parametrize("count", [0, 5, PAST])
def test_ranked_cells_are_those_of_a_plain_softmax(world, count):
    ends, past, candidates, examples = world
    outputs = np.random.default_rng(1).normal(size=(1, 3 * LANES)).astype(np.float32)
    outputs[0, :LANES] = 0
    outputs[0, [2, 3, 11]] = 0.5, 1.5, 2  # the weights of: on the way, ahead, and being a past end
    ranking, own, work = empty_ranking(1, CELLS), np.empty((1, CELLS)), destination.work_space(candidates)
    rank_cells(candidates, examples.features.situations, np.array([[0, count]]), outputs, work, own, ranking)

    way = np.column_stack([(ends["lon"] - 179.99 + 180) % 360 - 180, ends["lat"] - 0.01]) * METRES_PER_DEGREE / 2000
    away, origin = np.sqrt((way**2).sum(axis=1) + 0.002), np.array([-0.45, 0.2])
    on_the_way = 2 * (np.linalg.norm(way - origin, axis=1) - away) / (np.linalg.norm(origin) + 0.04)
    likelihood = np.exp(outputs[0, LANES : LANES + CELLS] + 0.5 * on_the_way + 1.5 * way @ [0.6, -0.7] / away)
    common = likelihood * ends["trips"] / ends["trips"].sum()
    habit = likelihood * np.bincount(past.cell[:count], minlength=CELLS) * np.exp(4 - destination.OWN_HANDICAP)
    order = np.argsort(-(common + habit))
    assert ranking.cell[0].tolist() == order.tolist()
    assert ranking.probability[0] == pytest.approx((common + habit)[order] / (common + habit).sum(), rel=0.01)
    assert own[0] == pytest.approx((habit / (common + habit))[order], abs=1e-3)


def test_a_trip_sees_only_the_earlier_trips_of_its_own_object_and_a_query_the_latest():
    keys = np.array([9] * 3 + [4] * (REMEMBERED + 6) + [0] * 2)
    past = PastTrips(keys, np.zeros(len(keys), np.int32), keys, *np.zeros((4, len(keys))))
    spans = earlier_spans(past).tolist()
    assert spans[:4] == [[1, 3], [2, 3], [3, 3], [4, 4 + REMEMBERED]]
    assert [stop - start for start, stop in spans[-4:]] == [1, 0, 0, 0]  # the last two have no object
    find_spans(history_of(past, UTC_CLOCK), np.array([4, 9, 7, 10]), asked := np.ones((4, 2), np.int64))
    assert asked.tolist() == [[3, 3 + REMEMBERED], [0, 3], [0, 0], [0, 0]]
