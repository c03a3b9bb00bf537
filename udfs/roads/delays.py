"""What a long drive takes beyond the sum of its edges: setting out, parking, and not taking the likeliest way.

A drive is in one context of each kind, such as its two ends' areas. Each context has a delay, and these add up.
"""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.clock import DAY, HOUR, Clock, local_times
from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.jit import Floats, Ints
from stpme_db.udfs.roads.space import metres_between
from stpme_db.udfs.roads.tracks import Tracks, is_setting_out, last_fixes

NEAR_S, FAR_S = 60.0, 240.0  # a drive gets none of its delay up to NEAR_S, and all of it from FAR_S on
SETTING_OUT_FACTOR = 2  # divides those times for a trip that is setting out, as the delay comes at the start
DISTRICT_M, QUARTER_M = 2000.0, 800.0
ROUNDS = 12
SMOOTH_S = 50.0  # an error below this counts by its square
PRIOR_WEIGHT = 0.8  # pulls each delay toward zero, about as much as 60 drives would


class Delays(NamedTuple):
    contexts: Ints  # sorted
    seconds: Floats

    def of(self, tracks: Tracks, lon: Floats, lat: Floats, model_s: Floats, clock: Clock) -> Floats:
        """The delay of each drive from a last fix to a place, for which the edges' times sum to `model_s`."""
        share = farness(tracks, model_s)
        if not (len(self.contexts) and share.any()):
            return np.zeros(len(model_s))
        contexts = contexts_of(tracks, lon, lat, model_s, clock)
        found = np.minimum(np.searchsorted(self.contexts, contexts), len(self.contexts) - 1)
        delay_s = (self.seconds[found] * (self.contexts[found] == contexts)).sum(axis=0)
        return share * np.maximum(delay_s, -model_s / 2)


NO_DELAYS = Delays(np.empty(0, np.int64), np.empty(0))


def farness(tracks: Tracks, model_s: Floats) -> Floats:
    """From 0 for a place as near as the next fix, to 1 for one as far as a trip's end."""
    haste = np.where(is_setting_out(tracks), SETTING_OUT_FACTOR, 1)
    return np.clip((haste * model_s - NEAR_S) / (FAR_S - NEAR_S), 0, 1)


def contexts_of(tracks: Tracks, lon: Floats, lat: Floats, model_s: Floats, clock: Clock) -> Ints:
    """A row for each kind of context, and a column for each drive."""
    last, is_lone = last_fixes(tracks), is_setting_out(tracks)
    start, end = (tracks.lon[last], tracks.lat[last]), (lon, lat)
    local = local_times(clock, tracks.ts[last])
    log_s, log_m = np.log2(np.maximum(model_s, 1)), np.log2(metres_between(*start, *end) + 50)
    course = np.arctan2(lat - start[1], (lon - start[0]) * np.cos(np.radians(lat))) * 4 / np.pi
    kinds = [
        (is_lone,),
        (is_lone, 3 * log_s),
        (is_lone, 2 * log_s, 2 * log_m),
        (local % DAY // HOUR, (local // DAY + 3) % 7 >= 5),
        (*_area(*start, DISTRICT_M), *_area(*end, DISTRICT_M)),
        (*_area(*start, QUARTER_M), course, is_lone),
        (*_area(*end, QUARTER_M), course),
    ]
    contexts = np.empty((len(kinds), len(last)), np.int64)
    for kind, values in enumerate(kinds):  # a polynomial hash
        contexts[kind] = kind + 1_000_003 ** np.arange(1, len(values) + 1) @ np.floor(values).astype(np.int64)
    return contexts


def fit_delays(contexts: Ints, late_s: Floats) -> Delays:
    """The delays with the least absolute error, by reweighted least squares on one kind of context at a time."""
    known, found = np.unique(contexts, return_inverse=True)
    seconds, left_s = np.zeros(len(known)), late_s.copy()
    for _ in range(ROUNDS):
        for own in found.reshape(contexts.shape):
            weight = 1 / np.maximum(abs(left_s), SMOOTH_S)
            left_s += seconds[own]
            seconds[own] = np.bincount(own, weight * left_s)[own] / (np.bincount(own, weight)[own] + PRIOR_WEIGHT)
            left_s -= seconds[own]
    return Delays(known, seconds.round(1))


def _area(lon: Floats, lat: Floats, side_m: float) -> tuple[Floats, Floats]:
    side_deg = side_m / METRES_PER_DEGREE
    row = np.floor(lat / side_deg)
    return row, lon / side_deg * np.cos(np.radians(row * side_deg))
