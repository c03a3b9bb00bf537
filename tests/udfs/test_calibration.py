import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stpme_db.udfs import calibration
from stpme_db.udfs.calibration import TimeLeft
from stpme_db.udfs.calibration_fit import poll
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.regression import fit_logistic, fit_quantile
from stpme_db.udfs.trajectories import Trajectories


def in_python(kernel):
    """An inner kernel cannot be called from Python, but its source can."""
    return getattr(kernel, "py_func", kernel)


def random_inputs(count):
    random = np.random.default_rng(0)
    return random, np.column_stack([np.ones(count), random.normal(5, 2, count), np.full(count, 3.0)])


def test_logistic_regression_finds_the_weights_and_ignores_a_constant_input():
    random, x = random_inputs(50_000)
    outcomes = random.random(len(x)) < 1 / (1 + np.exp(3 - 0.5 * x[:, 1]))
    assert fit_logistic(x, outcomes, 1.0) == pytest.approx([-3, 0.5, 0], abs=0.06)


def test_logistic_regression_stays_finite_where_every_outcome_is_the_same():
    _, x = random_inputs(99)
    assert 1 / (1 + np.exp(-x @ fit_logistic(x, np.ones(99, bool), 1e6))) == pytest.approx(99.5 / 100, abs=1e-4)
    assert not fit_logistic(x[:0], np.ones(0, bool), 1.0).any()


def test_quantile_regression_finds_the_line_of_its_level():
    random, x = random_inputs(50_000)
    values = 1 + 2 * x[:, 1] + random.random(len(x))
    assert fit_quantile(x, values, 0.8, 1.0) == pytest.approx([1.8, 2, 0], abs=0.02)


def test_quantiles_of_the_time_left_worked_by_hand():
    seconds_at, time = in_python(calibration.seconds_at), TimeLeft(over=0.2, median=math.log(101), scale=0.5)
    assert [seconds_at(time, level) for level in (0.1, 0.2)] == [0, 0]
    assert seconds_at(time, 0.6) == pytest.approx(100)  # the middle of the other 80%
    assert seconds_at(time, 0.84) == pytest.approx(201)  # odds of 4 to 1, to the power of the scale


@given(st.lists(st.integers(1, 99), min_size=2, max_size=9), st.floats(0.001, 0.999))
def test_recalibrated_chances_keep_their_order_and_their_sum(counts, wanted):
    first, *others = np.sort(counts)[::-1] / sum(counts)
    share, factor, addend = in_python(calibration._share_out)(wanted, first, others[0], len(counts))
    chances = [share, *(factor * chance + addend for chance in others)]
    assert sum(chances) == pytest.approx(1)
    assert (np.diff(chances) <= 1e-12).all()
    assert share == pytest.approx(wanted) or wanted < share <= first + 1e-12


def test_polls_meet_each_fix_for_as_long_as_it_is_the_latest():
    seconds = np.tile([0, 100, 0, 100, 400], 200)  # a short and a long trip; the usual interval is 100 s
    offsets = np.append(0, np.cumsum([2, 3] * 200))
    polled = poll(Trajectories(offsets, seconds * SECOND, np.tile([1.0, 2, 3, 4, 5], 200), np.ones(1000)))
    so_far = polled.queries.trajectories
    latest = so_far.lon[so_far.offsets[1:] - 1].astype(int)
    assert np.bincount(latest)[1:] / len(latest) == pytest.approx(np.array([1, 1, 1, 3, 1]) / 7, abs=0.01)
    answers = set(zip(latest, np.diff(so_far.offsets), polled.left_s, polled.end_lon, strict=True))
    assert answers == {(1, 1, 100, 2), (2, 2, 0, 2), (3, 1, 400, 5), (4, 2, 300, 5), (5, 3, 0, 5)}
