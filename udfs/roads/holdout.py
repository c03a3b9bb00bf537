"""Fitting the calibration: hide a fix of each trip kept out of training, and ask the model for it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Floats, Ints, Records, read_only
from stpme_db.udfs.roads.answers import RoadModel, last_ts, no_goals
from stpme_db.udfs.roads.calibration import (
    FAR_S,
    ROUGH,
    SETTING_OUT_HASTE,
    Calibration,
    bounds_factor,
    fit_intercept,
    fit_line,
    radius_factor,
)
from stpme_db.udfs.roads.model import Tracks
from stpme_db.udfs.roads.space import metres_between

LEAST_FIXES = 6  # of a trip, so that a hidden one has context on either side
LEAST_TRIPS = 20
QUESTIONS, MOST_REPEATS = 1500, 5  # where trips are few, each is asked about several fixes


def calibrate(model: RoadModel, held: Tracks, threads: int) -> Calibration:
    trips = np.flatnonzero(np.diff(held.offsets) >= LEAST_FIXES)
    if len(trips) < LEAST_TRIPS:
        return ROUGH
    model = RoadModel(model.roads, model.edge_id, Calibration())
    repeats = int(np.clip(QUESTIONS // len(trips), 1, MOST_REPEATS))
    first, last = np.tile(held.offsets[trips], repeats), np.tile(held.offsets[trips + 1] - 1, repeats)
    hidden = first + np.round((last - first) * np.linspace(0.35, 0.65, len(first))).astype(np.int64)
    others, head = _cut(held, first, last, hidden), _cut(held, first, hidden - 1)
    origins = _cut(held, held.offsets[:-1], held.offsets[:-1])

    def radius(tracks: Tracks) -> float:
        answers = model.positions(tracks, held.ts[hidden], no_goals(tracks))
        missed_m = metres_between(answers["lon"], answers["lat"], held.lon[hidden], held.lat[hidden])
        return radius_factor(missed_m[answers["problem"] == 0], answers["radius_m"][answers["problem"] == 0])

    def times(tracks: Tracks, truth: Ints, beyond_s: float = -np.inf) -> tuple[Records, Floats]:
        answers = model.times(tracks, held.lon[truth], held.lat[truth])
        is_usable = (answers["problem"] == 0) & (answers["s"] > beyond_s)
        return answers[is_usable], (held.ts[truth] - last_ts(tracks))[is_usable] / SECOND

    with ThreadPoolExecutor(threads) as pool:
        to_the_end = [(origins, held.offsets[1:] - 1, FAR_S / SETTING_OUT_HASTE), (head, last, FAR_S)]
        asked = [*to_the_end, (others, hidden), (head, hidden)]
        whole, rest, past, near = pool.map(lambda question: times(*question), asked)
        past_radius, future_radius = pool.map(radius, [others, head])
    return _for_long_drives(*whole, *rest)._replace(
        past_radius=past_radius,
        future_radius=future_radius,
        past_bounds=bounds_factor(*past, is_future=False),
        near_bounds=bounds_factor(*near, is_future=True),
    )


def _for_long_drives(whole: Records, whole_s: Floats, rest: Records, rest_s: Floats) -> Calibration:
    """From the model's and the true times of whole trips, and of the rest of trips under way."""
    if len(whole) < LEAST_TRIPS:
        return ROUGH
    slope, setting_out_s = fit_line(whole["s"], whole_s)
    under_way_s = fit_intercept(slope, rest["s"], rest_s) if len(rest) >= LEAST_TRIPS else setting_out_s / 2
    line = Calibration(far_slope=slope, setting_out_s=setting_out_s, under_way_s=under_way_s)
    line.correct_times(whole, np.ones(len(whole), bool))
    return line._replace(far_bounds=bounds_factor(whole, whole_s, is_future=True))


def _cut(tracks: Tracks, first: Ints, last: Ints, but: Ints | None = None) -> Tracks:
    """The fixes from `first` to `last` of some trips, but for one of each."""
    sizes = last - first + 1
    fixes = np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
    if but is not None:
        fixes, sizes = fixes[fixes != np.repeat(but, sizes)], sizes - 1
    columns = [np.append(0, np.cumsum(sizes)), *(field[fixes] if len(field) else field for field in tracks[1:])]
    return Tracks(*map(read_only, columns))
