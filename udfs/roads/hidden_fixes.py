"""Fitting the delays and the calibration: hide fixes of some trips, and ask the model for them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Floats, Ints, Records
from stpme_db.udfs.roads.answers import RoadModel, no_goals
from stpme_db.udfs.roads.calibration import ROUGH, Calibration, bounds_factor, radius_factor
from stpme_db.udfs.roads.delays import NO_DELAYS, Delays, contexts_of, farness, fit_delays
from stpme_db.udfs.roads.space import metres_between
from stpme_db.udfs.roads.tracks import Tracks, cut, last_fixes, last_ts

LEAST_FIXES = 6  # of a trip, so that a hidden one has context on either side
LEAST_TRIPS = 20
QUESTIONS, MOST_REPEATS = 1500, 5  # where trips are few, each is asked about several fixes
BATCH_TRIPS = 500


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


def calibrate(model: RoadModel, held: Tracks, threads: int) -> Calibration:
    """From trips that the model has not been trained on."""
    trips = np.flatnonzero(np.diff(held.offsets) >= LEAST_FIXES)
    if len(trips) < LEAST_TRIPS:
        return ROUGH
    model = RoadModel(model.roads, model.edge_id, Calibration(), model.delays)
    repeats = int(np.clip(QUESTIONS // len(trips), 1, MOST_REPEATS))
    first, last = np.tile(held.offsets[trips], repeats), np.tile(last_fixes(held)[trips], repeats)
    hidden = first + np.round((last - first) * np.linspace(0.35, 0.65, len(first))).astype(np.int64)
    others, head = cut(held, first, last, hidden), cut(held, first, hidden - 1)
    origins = cut(held, held.offsets[:-1], held.offsets[:-1])

    def radius(tracks: Tracks) -> float:
        answers = model.positions(tracks, held.ts[hidden], no_goals(tracks))
        missed_m = metres_between(answers["lon"], answers["lat"], held.lon[hidden], held.lat[hidden])
        return radius_factor(missed_m[answers["problem"] == 0], answers["radius_m"][answers["problem"] == 0])

    def times(tracks: Tracks, truth: Ints, least_farness: float = 0) -> tuple[Records, Floats]:
        answers = model.times(tracks, held.lon[truth], held.lat[truth])
        is_usable = (answers["problem"] == 0) & (farness(tracks, answers["s"]) >= least_farness)
        return answers[is_usable], (held.ts[truth] - last_ts(tracks))[is_usable] / SECOND

    with ThreadPoolExecutor(threads) as pool:
        asked = [(origins, last_fixes(held), 1), (head, last, 0.25), (others, hidden), (head, hidden)]
        whole, rest, past, near = pool.map(lambda question: times(*question), asked)
        past_radius, future_radius = pool.map(radius, [others, head])
    return Calibration(
        past_radius=past_radius,
        future_radius=future_radius,
        past_bounds=bounds_factor(*past, is_future=False),
        near_bounds=bounds_factor(*near, is_future=True),
        whole_bounds=bounds_factor(*whole, is_future=True) if len(whole[1]) >= LEAST_TRIPS else ROUGH.whole_bounds,
        rest_bounds=bounds_factor(*rest, is_future=True) if len(rest[1]) >= LEAST_TRIPS else ROUGH.rest_bounds,
    )
