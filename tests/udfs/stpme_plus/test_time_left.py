"""Quantiles of the time left against those of samples, and the SIMD functions against numpy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stpme_db.udfs.jit import kernel
from stpme_db.udfs.jit.lanes import LANES, load, store
from stpme_db.udfs.stpme_plus import simd_math
from stpme_db.udfs.stpme_plus.time_left import TimeLeft, empty_mixture, put_part, times_of, times_of_mixture

spreads = st.floats(0.02, 0.4)
times_left = st.builds(TimeLeft, st.sampled_from([0.0, 0.05, 0.3, 0.7, 0.95]), st.floats(4, 9), spreads, spreads)


@kernel
def alone(left, stretch):
    return times_of(left, stretch)


@kernel
def mixed(mixture, first, second, share):
    put_part(mixture, 3, share, first)
    put_part(mixture, LANES + 1, 1 - share, second)
    return times_of_mixture(mixture, 1.0)


def sample(left, count):
    over = round(left.arrived * count)
    levels = (np.arange(count - over) + 0.5) / (count - over)
    logits = np.log(levels / (1 - levels))
    seconds = np.exp(left.log_s + logits * np.where(logits < 0, left.early_spread, left.late_spread))
    return np.append(np.zeros(over), seconds)


@given(times_left)
def test_times_are_the_quantiles_of_a_sample(left):
    assert alone(left, 1.0) == pytest.approx((*np.quantile(sample(left, 20_000), [0.5, 0.1, 0.9]), left.arrived), 0.01)


def test_bounds_stretch_about_the_median_on_a_log_scale():
    left = TimeLeft(0.0, np.log(100), np.log(2) / np.log(9), np.log(3) / np.log(9))
    assert alone(left, 1.0) == pytest.approx((100, 50, 300, 0))
    assert alone(left, 2.0) == pytest.approx((100, 25, 900, 0))


@given(times_left, times_left, st.sampled_from([0.24, 0.62]))
def test_a_mixtures_times_leave_the_right_shares_of_a_sample_below_them(first, second, share):
    seconds = np.append(sample(first, round(share * 10_000)), sample(second, round((1 - share) * 10_000)))
    times = mixed(empty_mixture(2 * LANES), first, second, share)
    assert times.arrived == pytest.approx(np.mean(seconds == 0), abs=1e-3)
    for time_s, level in zip(times, [0.5, 0.1, 0.9], strict=False):
        assert np.mean(seconds <= time_s) == pytest.approx(max(level, times.arrived), abs=0.04)


@kernel
def functions_of(rows):
    x = load(rows, 0, 0)
    store(rows, 1, 0, simd_math.exp(x))
    store(rows, 2, 0, simd_math.log(simd_math.absolute(x)))
    store(rows, 3, 0, simd_math.sigmoid(x))
    store(rows, 4, 0, simd_math.wrap_lons(10 * x))


@given(st.integers(0, 999))
def test_simd_functions_are_as_exact_as_they_say(seed):
    rows = np.tile(np.random.default_rng(seed).uniform(-30, 30, LANES).astype(np.float32), (5, 1))
    functions_of(rows)
    x = rows[0].astype(float)
    assert rows[1] == pytest.approx(np.exp(x), rel=2e-4)
    assert rows[2] == pytest.approx(np.log(abs(x)), abs=1e-3)
    assert rows[3] == pytest.approx(1 / (1 + np.exp(-x)), abs=1e-4)
    assert rows[4] == pytest.approx((10 * x + 180) % 360 - 180, abs=1e-3)
