import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stpme_db.udfs.by_the_clock import Polls, validation_trips
from stpme_db.udfs.clock import DAY, HOUR


@given(st.lists(st.floats(10, 5000), min_size=1, max_size=8))
def test_polls_see_each_trip_in_proportion_to_its_time_on_the_board_and_evenly_along_it(seconds):
    seconds = np.array(seconds)
    trips, gone_s = Polls(seconds).draw(0, 8000)
    assert np.bincount(trips, minlength=len(seconds)) / 8000 == pytest.approx(seconds / seconds.sum(), abs=0.005)
    assert np.histogram(gone_s / seconds[trips], 4, (0, 1))[0] / 8000 == pytest.approx(0.25, abs=0.01)


def test_a_poll_is_the_same_wherever_the_draw_starts():
    polls = Polls(np.array([60.0, 600.0, 90.0]))
    assert np.array_equal(np.array(polls.draw(0, 50))[:, 20:], polls.draw(20, 30))


def test_of_many_days_the_latest_trips_are_held_out_and_at_least_a_whole_day():
    assert np.flatnonzero(validation_trips(np.arange(96)[::-1] * HOUR)).tolist() == list(range(24))
    assert np.flatnonzero(validation_trips(np.arange(100) * DAY)).tolist() == list(range(85, 100))


def test_of_two_days_blocks_of_hours_are_held_out():
    assert np.flatnonzero(validation_trips(np.arange(40) * HOUR)).tolist() == [8, 9, 18, 19, 28, 29, 38, 39]


@pytest.mark.parametrize(("count", "held"), [(1, 0), (2, 1), (4, 1), (10, 2)])
def test_some_trips_are_always_left_to_learn_from(count, held):
    assert validation_trips(np.zeros(count, np.int64)).sum() == held
