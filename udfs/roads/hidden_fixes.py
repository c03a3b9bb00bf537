"""Fitting the delays and the calibration: hide fixes of some trips, and ask the model for them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.by_the_clock import GOLDEN_STEP, Polls
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Bools, Floats, Ints, Records
from stpme_db.udfs.roads.answers import RoadModel, no_goals
from stpme_db.udfs.roads.calibration import LATER_S, ROUGH, SOON_S, Calibration, is_at_place
from stpme_db.udfs.roads.delays import NO_DELAYS, Delays, contexts_of, farness, fit_delays
from stpme_db.udfs.roads.space import metres_between
from stpme_db.udfs.roads.tracks import Tracks, cut, last_fixes, last_ts

LEAST_TRIPS = 20
QUESTIONS, MOST_REPEATS = 3000, 10  # where trips are few, each is asked about at several moments
CONTEXT_FIXES = 300  # on either side of a hidden fix; a long trip is polled often, and is copied each time
BATCH_TRIPS = 500
LEAST_FACTOR, MOST_FACTOR, BISECTIONS = 0.1, 4.0, 12


class Moments(NamedTuple):
    """For each moment at which a trip is asked about: its first fix, the latest by then, and its last."""

    first: Ints
    now: Ints
    last: Ints

    def where(self, chosen: Bools | slice) -> "Moments":
        return Moments(*(fixes[chosen] for fixes in self))

    def so_far(self, trips: Tracks) -> Tracks:
        return cut(trips, np.maximum(self.first, self.now - CONTEXT_FIXES), self.now)

    def without_next(self, trips: Tracks) -> Tracks:
        first, last = np.maximum(self.first, self.now - CONTEXT_FIXES), np.minimum(self.last, self.now + CONTEXT_FIXES)
        return cut(trips, first, last, self.now + 1)


def setting_out(trips: Tracks) -> Moments:
    return Moments(trips.offsets[:-1], trips.offsets[:-1], last_fixes(trips))


def polled(trips: Tracks, count: int) -> Moments:
    """Moments at which a dashboard would poll. It lists a trip for one of its usual intervals after its last fix."""
    first, _, last = setting_out(trips)
    duration_s = (trips.ts[last] - trips.ts[first]) / SECOND
    on_board_s = duration_s + duration_s / np.maximum(last - first, 1)
    asked, gone_s = Polls(on_board_s).draw(0, count)
    first, last = first[asked], last[asked]
    asked_ts = trips.ts[first] + (gone_s * SECOND).astype(np.int64)
    seen = [np.searchsorted(trips.ts[a : b + 1], ts, "right") for a, b, ts in zip(first, last, asked_ts, strict=True)]
    return Moments(first, first + np.array(seen, np.int64) - 1, last)


def learn_delays(model: RoadModel, trips: Tracks, threads: int) -> Delays:
    """Ask when each trip ends: two in three from the first fix, and the others from somewhere on the way."""
    model = RoadModel(model.roads, model.edge_id, Calibration(), NO_DELAYS)
    first, last = trips.offsets[:-1], last_fixes(trips)
    done = np.resize([0, 0, 0.2, 0, 0, 0.4, 0, 0, 0.6], len(first))
    now = first + np.round(done * (last - first)).astype(np.int64)

    def ask(batch: slice) -> tuple[Ints, Floats]:
        heads, ends = cut(trips, first[batch], now[batch]), (trips.lon[last[batch]], trips.lat[last[batch]])
        answers = model.times(heads, *ends)
        is_far = (answers["problem"] == 0) & (farness(heads, answers["s"]) == 1)
        late_s = (trips.ts[last[batch]] - trips.ts[now[batch]]) / SECOND - answers["s"]
        return contexts_of(heads, *ends, answers["s"], model.roads.clock)[:, is_far], late_s[is_far]

    with ThreadPoolExecutor(threads) as pool:
        batches = list(pool.map(ask, (slice(i, i + BATCH_TRIPS) for i in range(0, len(first), BATCH_TRIPS))))
    if sum(len(late_s) for _, late_s in batches) < LEAST_TRIPS:
        return NO_DELAYS
    return fit_delays(*map(np.hstack, zip(*batches, strict=True)))


class Times(NamedTuple):
    """The model's uncorrected answers to when trips were at hidden fixes, and the truth."""

    tracks: Tracks
    answers: Records
    delay_s: Floats
    is_here: Bools
    true_s: Floats

    def hold(self, calibration: Calibration) -> Bools:
        answers = self.answers.copy()
        calibration.correct_times(answers, self.tracks, self.delay_s, self.is_here)
        holds = (answers["earliest_s"] <= self.true_s) & (self.true_s <= answers["latest_s"])
        return holds[answers["problem"] == 0]


class Positions(NamedTuple):
    """For each hidden fix that the model placed: its miss as a share of its uncorrected radius."""

    ahead_s: Floats
    miss_share: Floats

    def hold(self, calibration: Calibration) -> Bools:
        return self.miss_share <= calibration.radius_factors(self.ahead_s)


def calibrate(model: RoadModel, held: Tracks, threads: int) -> Calibration:
    """Fit the calibration to polls of held-out trips. Each factor is fitted to the kind of query that it corrects."""
    trips = len(held.offsets) - 1
    if trips < LEAST_TRIPS:
        return ROUGH
    plain = RoadModel(model.roads, model.edge_id, Calibration(), NO_DELAYS)

    def times(tracks: Tracks, hidden: Ints) -> Times:
        place = held.lon[hidden], held.lat[hidden]
        answers, true_s = plain.times(tracks, *place), (held.ts[hidden] - last_ts(tracks)) / SECOND
        delay_s = model.delays.of(tracks, *place, answers["s"], model.roads.clock)
        return Times(tracks, answers, delay_s, is_at_place(tracks, *place), true_s)

    def positions(tracks: Tracks, hidden: Ints) -> Positions:
        answers = plain.positions(tracks, held.ts[hidden], no_goals(tracks))
        missed_m = metres_between(answers["lon"], answers["lat"], held.lon[hidden], held.lat[hidden])
        ahead_s, answered = (held.ts[hidden] - last_ts(tracks)) / SECOND, answers["problem"] == 0
        return Positions(ahead_s[answered], missed_m[answered] / answers["radius_m"][answered])

    polls, origins = polled(held, min(QUESTIONS, MOST_REPEATS * trips)), setting_out(held).where(slice(QUESTIONS))
    going = polls.where(polls.now < polls.last)
    passing = going.where((going.first < going.now) & (going.now + 1 < going.last))
    # Any of a trip's later fixes, evenly.
    later = going.last - ((going.last - going.now) * (np.arange(len(going.now)) * GOLDEN_STEP % 1)).astype(np.int64)
    is_far = held.ts[later] - held.ts[going.now] > (SOON_S + LATER_S) / 2 * SECOND
    heads, others = going.so_far(held), passing.without_next(held)
    with ThreadPoolExecutor(threads) as pool:
        questions: dict[str, Callable[[], Times | Positions]] = {
            "past_radius": pool.submit(positions, others, passing.now + 1).result,
            "future_radius": pool.submit(positions, heads, going.now + 1).result,
            "radius_growth": pool.submit(positions, going.where(is_far).so_far(held), later[is_far]).result,
            "past_bounds": pool.submit(times, others, passing.now + 1).result,
            "near_bounds": pool.submit(times, heads, going.now + 1).result,
            "whole_bounds": pool.submit(times, origins.so_far(held), origins.last).result,
            "rest_bounds": pool.submit(times, heads, going.last).result,
        }
    calibration = ROUGH._replace(radius_growth=1.0, stay_s=_stay_s(held, polls))
    for factor in 2 * list(questions):  # twice, as some factors bear on the questions of others
        calibration = _fit(calibration, factor, questions[factor]().hold)
    return calibration


def _stay_s(trips: Tracks, polls: Moments) -> float:
    """An upper bound on how long trips go on once they are at the place where they end."""
    is_here = is_at_place(cut(trips, polls.now, polls.now), trips.lon[polls.last], trips.lat[polls.last])
    stays_s = (trips.ts[polls.last] - trips.ts[polls.now])[is_here] / SECOND
    return float(np.ceil(np.quantile(stays_s, COVERAGE))) if len(stays_s) else 0.0


def _fit(calibration: Calibration, factor: str, hold: Callable[[Calibration], Bools]) -> Calibration:
    """Bisect for the smallest factor that reaches COVERAGE. With too few answers, leave the factor as it is."""
    if len(hold(calibration)) < LEAST_TRIPS:
        return calibration
    low, high = LEAST_FACTOR, MOST_FACTOR
    for _ in range(BISECTIONS):
        middle = round((low + high) / 2, 3)
        is_enough = hold(calibration._replace(**{factor: middle})).mean() >= COVERAGE
        low, high = (low, middle) if is_enough else (middle, high)
    return calibration._replace(**{factor: high})
