"""Corrections, fitted on trips kept out of training, that make radii and bounds hold 80 times in 100."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.jit import Floats, Records
from stpme_db.udfs.roads.delays import farness
from stpme_db.udfs.roads.tracks import Tracks, is_setting_out

MOST_COVERED = 0.96


class Calibration(NamedTuple):
    """Factors on the model's radii and bounds."""

    past_radius: float = 1.0
    future_radius: float = 1.0
    past_bounds: float = 1.0
    near_bounds: float = 1.0
    whole_bounds: float = 1.0  # for a far place, from a lone fix
    rest_bounds: float = 1.0  # and from a trip under way

    def correct_times(self, moments: Records, tracks: Tracks, delay_s: Floats) -> None:
        """The bounds of a future time move with its delay, and stretch on a log scale so that they stay ahead."""
        model_s = moments["s"].copy()
        moments["s"] += delay_s
        far_bounds = np.where(is_setting_out(tracks), self.whole_bounds, self.rest_bounds)
        stretch = self.near_bounds + farness(tracks, model_s) * (far_bounds - self.near_bounds)
        for bound in ("earliest_s", "latest_s"):
            is_future = (model_s > 0) & (moments[bound] > 0)
            ratio = np.divide(moments[bound], model_s, out=np.ones(len(moments)), where=is_future)
            past_s = model_s + self.past_bounds * (moments[bound] - model_s)
            moments[bound] = np.where(is_future, moments["s"] * ratio**stretch, past_s)


# With too few trips to fit them, the factors that suit taxis in San Francisco and Porto on an untrained network.
ROUGH = Calibration(
    past_radius=1.2, future_radius=1.15, past_bounds=1.1, near_bounds=1.2, whole_bounds=1.15, rest_bounds=1.25
)


def radius_factor(missed_m: Floats, radius_m: Floats) -> float:
    return _covering(missed_m / radius_m)


def bounds_factor(moments: Records, true_s: Floats, *, is_future: bool) -> float:
    """How far to stretch the bounds about the estimate.

    A vehicle that stands at the place has reached it already, so no stretch makes such an answer a future one.
    The others make up for those, within reason.
    """
    coverage = COVERAGE
    if is_future and (is_ahead := moments["s"] > 0).any():
        moments, true_s, coverage = moments[is_ahead], true_s[is_ahead], min(COVERAGE / is_ahead.mean(), MOST_COVERED)
    bound_s = np.where(true_s < moments["s"], moments["earliest_s"], moments["latest_s"])
    times = np.array([true_s, moments["s"], bound_s])
    truth, estimate, bound = np.log(np.maximum(times, 0.1)) if is_future else times
    return _covering(abs(truth - estimate) / (abs(bound - estimate) + 1e-9), coverage)


def _covering(ratios: Floats, coverage: float = COVERAGE) -> float:
    return round(float(np.clip(np.quantile(ratios, coverage), 0.1, 4.0)), 3) if len(ratios) else 1.0
