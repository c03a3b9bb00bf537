import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import Problem
from stpme_db.udfs.hashing import mix, object_key
from stpme_db.udfs.jit import read_only
from stpme_db.udfs.region import EVERYWHERE
from stpme_db.udfs.trajectories import NO_TIME, Trajectories, clean

times = st.one_of(st.integers(0, 8), st.sampled_from([NO_TIME, 2**63 - 1]))
degrees = st.sampled_from([0.0, 0.01, 0.02, 0.03, math.nan, math.inf, 181.0])


def cleaned(trajectories):
    """Each trajectory's kept fixes or its problem, and the index of each kept fix among those given."""
    fixes = [fix for trajectory in trajectories for fix in trajectory]
    columns = [np.array([fix[i] for fix in fixes], kind) for i, kind in enumerate([np.int64, float, float])]
    offsets = np.cumsum([0, *map(len, trajectories)])
    (offsets, *columns), sources, problems = clean(Trajectories(*map(read_only, [offsets, *columns])), EVERYWHERE)
    kept = list(zip(*columns, strict=True))
    assert kept == [fixes[source] for source in np.arange(len(fixes))[sources]]
    answers = (kept[start:stop] for start, stop in pairwise(offsets))
    return [problem or next(answers) for problem in problems]


def plainly_cleaned(fixes):
    valid = [(ts, lon, lat) for ts, lon, lat in fixes if 0 <= ts <= 8 and lon <= 180 and lat <= 90 and (lon or lat)]
    firsts = sorted({ts: (ts, lon, lat) for ts, lon, lat in sorted(valid, reverse=True)}.values())
    return firsts or (Problem.NO_USABLE_FIX if fixes else Problem.EMPTY)


@given(st.lists(st.lists(st.tuples(times, degrees, degrees), max_size=12), max_size=6))
def test_cleaning_agrees_with_a_plain_twin(trajectories):
    assert cleaned(trajectories) == [plainly_cleaned(fixes) for fixes in trajectories]


@given(st.integers(1, 6), st.integers(0, 5), times, degrees, degrees)
def test_one_bad_fix_is_found_among_clean_ones(size, place, ts, lon, lat):
    fixes = [(ts, lon, lat) if i == place else (i + 1, 0.01, 0.02) for i in range(size)]
    assert cleaned([[(1, 0.01, 0.01)], fixes]) == [[(1, 0.01, 0.01)], plainly_cleaned(fixes)]


@pytest.mark.parametrize("size", [3, 4, 7])
def test_a_stray_fix_goes_and_takes_no_good_one_with_it(size):
    good = [(60 * SECOND * i, 10 + 0.005 * i, 50.0) for i in range(size)]
    for stray in range(size):
        fixes = [(ts, 114.0, 22.5) if i == stray else (ts, lon, lat) for i, (ts, lon, lat) in enumerate(good)]
        assert cleaned([fixes]) == [good[:stray] + good[stray + 1 :]]


@pytest.mark.parametrize(
    "fixes",
    [
        pytest.param([(600 * SECOND * i, 10.0 + 2 * i, 50.0) for i in range(5)], id="an aircraft"),
        pytest.param([(0, 10.0, 50.0), (SECOND, 10.0001, 50.0), (9000 * SECOND, 12.0, 50.0)], id="a long silence"),
        pytest.param([(SECOND * i, lon, 50.0) for i, lon in enumerate([179.999, -179.9999, -179.999])], id="180°"),
    ],
)
def test_real_long_steps_stay(fixes):
    assert cleaned([fixes]) == [fixes]


def test_stored_keys_never_change():
    assert mix(0, 0) == 0xE220A8397B1DCDAF >> 1  # SplitMix64's first output for the seed 0
    assert object_key(np.frombuffer(b"ab", np.uint8)) == mix(mix(0, 97), 98)
