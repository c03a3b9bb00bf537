"""What the networks are told, and the examples that they learn from."""

import numpy as np
import pytest

from stpme_db.udfs.clock import SECOND, UTC_CLOCK
from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.grid import build_grid
from stpme_db.udfs.quadtree import WORLD
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.examples import Course
from stpme_db.udfs.stpme_plus.features import Scales, Setting, features_of
from stpme_db.udfs.trajectories import Trajectories

SPACE = StateSpace(build_grid(np.array([WORLD])), UTC_CLOCK, 12)


def setting(gap_s):
    return Setting(SPACE, Scales(2000.0, 600.0, gap_s, 15), np.zeros(2, np.float32), np.zeros(24, np.float32))


def corner(seconds, lon=10.0):
    """A trip from the equator at 10 m/s: east for three minutes, then north."""
    seconds = np.asarray(seconds)
    east, north = np.minimum(seconds, 180) * 10, np.maximum(seconds - 180, 0) * 10
    lons = (lon + east / METRES_PER_DEGREE + 180) % 360 - 180
    return Trajectories(np.array([0, len(seconds)]), seconds * SECOND, lons, north / METRES_PER_DEGREE)


def test_movement_is_measured_from_the_last_fix():
    (inputs,), _, (now,) = features_of(setting(60.0), corner([0, 60, 120, 180, 240]))
    assert (now["origin_x"], now["origin_y"]) == pytest.approx((-1800, -600))
    assert inputs[3:5] == pytest.approx([0, -600 / 625], abs=1e-6)  # a step ago it was 600 m south
    assert inputs[5] == pytest.approx(np.log1p(600 / 250), abs=0.07)
    assert inputs[6:8] == pytest.approx([-600 / 625, 0], abs=1e-6)  # and a step before that, 600 m west of there
    assert inputs[19] == pytest.approx(2 * np.hypot(1800, 600) / (np.hypot(600, 600) + 1200 + 10) - 1)


def test_a_fix_every_second_tells_the_same_as_one_every_minute_to_a_model_trained_on_minutes():
    dense, sparse = (features_of(setting(60.0), corner(range(0, 301, gap))) for gap in (1, 60))
    assert dense.inputs == pytest.approx(sparse.inputs, abs=1e-5)
    assert (dense.contexts == sparse.contexts).all()


def test_the_180th_meridian_changes_no_input():
    here, there = (features_of(setting(60.0), corner(range(0, 201, 50), lon)) for lon in (10.0, 179.985))
    assert there.inputs == pytest.approx(here.inputs, abs=1e-5)


def test_examples_cover_the_trip_at_many_rates_and_each_leads_to_its_end():
    course = Course(setting(15.0), corner(range(0, 601, 15), lon=179.99), range(1))
    (inputs, _, now), outcomes = course.examples(0, 500)
    assert outcomes["x"] - now["origin_x"] == pytest.approx(1800, abs=0.01)
    assert outcomes["y"] - now["origin_y"] == pytest.approx(4200, abs=0.01)
    assert outcomes["seconds"] == pytest.approx((outcomes["x"] + outcomes["y"]) / 10, abs=0.01)
    assert np.histogram(outcomes["done"], 5, (0, 1))[0] == pytest.approx(100, abs=3)
    assert (outcomes["seconds"] - 600 * (1 - outcomes["done"]) < 15.001).all()  # thinning keeps the latest fix
    assert len(set(inputs[:, 21])) > 8
    assert 0 < np.mean(outcomes["seconds"] % 15 > 0) < 0.1
    assert (course.examples(400, 100).features.inputs == inputs[400:]).all()
