"""Sampling queries from finished trips as a dashboard that polls at regular times would, and the validation split."""

import math

import numpy as np

from stpme_db.udfs.clock import DAY
from stpme_db.udfs.jit import Bools, Floats, Ints

GOLDEN_STEP = (5**0.5 - 1) / 2  # multiples of it spread evenly between 0 and 1
VALIDATION_SHARE, ENOUGH_VALIDATION_TRIPS = 0.15, 4000
LEAST_DAYS = 3  # with at least this many days of trips, the whole last day is held out
BLOCKS, BLOCKS_APART = 20, 5  # with fewer days, the trips are cut into this many runs, and every fifth is held out


class Polls:
    """An endless, fixed series of moments at which a dashboard asks about a trip.

    A trip is polled in proportion to the time for which the dashboard lists it, `on_board_s`. That is its duration
    plus one usual interval between fixes, since only the next fix shows that the trip is over.
    """

    def __init__(self, on_board_s: Floats) -> None:
        self._starts_s = np.append(0, np.cumsum(on_board_s))
        self._phases = np.random.default_rng(0).random(len(on_board_s))

    def draw(self, start: int, count: int) -> tuple[Ints, Floats]:
        """For the polls from number `start` on: the trip asked about, and the seconds since it began."""
        trips = len(self._phases)
        passes, slots = np.divmod(np.arange(start, start + count), trips)
        at_s = (slots + (self._phases[slots] + passes * GOLDEN_STEP) % 1) * (self._starts_s[-1] / trips)
        asked = np.minimum(np.searchsorted(self._starts_s, at_s, "right") - 1, trips - 1)
        return asked, at_s - self._starts_s[asked]


def validation_trips(started_ts: Ints) -> Bools:
    """The validation set, on which bounds are calibrated. Random trips would share their traffic with the rest.

    These are the latest trips, and at least a whole day of them. With under three days, or where that would take most
    of the trips, they are blocks of hours spread over the day. Of one trip, none is held out.
    """
    count = len(started_ts)
    last_day = int(np.count_nonzero(started_ts > started_ts.max() - DAY))
    if np.ptp(started_ts) >= LEAST_DAYS * DAY and 2 * last_day <= count:
        held_out = max(last_day, min(math.ceil(count * VALIDATION_SHARE), ENOUGH_VALIDATION_TRIPS))
        return _places_in_time(started_ts) >= count - held_out
    return validation_blocks(started_ts)


def validation_blocks(started_ts: Ints) -> Bools:
    """A fifth of the trips, in blocks of hours spread over all of them."""
    count = len(started_ts)
    blocks = min(BLOCKS, count)
    return (_places_in_time(started_ts) * blocks // count % BLOCKS_APART == min(blocks, BLOCKS_APART) - 1) & (count > 1)


def _places_in_time(started_ts: Ints) -> Ints:
    places = np.empty(len(started_ts), np.int64)
    places[np.argsort(started_ts, kind="stable")] = np.arange(len(started_ts))
    return places
