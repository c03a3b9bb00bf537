"""Corrections, fitted on trips kept out of training, that make radii and bounds hold 80 times in 100."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.jit import Floats, Records
from stpme_db.udfs.roads.jit import Bools

NEAR_S, FAR_S = 60.0, 240.0  # what holds for the next fix gives way, between these, to what holds for a trip's end
SETTING_OUT_HASTE = 2  # from a lone fix it does so this much sooner, as the delay comes at the start
SLOPE_PULL = 0.7  # about one and a half standard errors
MOST_COVERED = 0.96


class Calibration(NamedTuple):
    """Factors on the model's radii and bounds, and the line from its time for a long drive to the true one."""

    past_radius: float = 1.0
    future_radius: float = 1.0
    past_bounds: float = 1.0
    near_bounds: float = 1.0
    far_bounds: float = 1.0
    far_slope: float = 1.0
    setting_out_s: float = 0.0  # from a lone fix, with pulling out and parking
    under_way_s: float = 0.0

    def drive_s(self, model_s: Floats, is_setting_out: Bools) -> Floats:
        """The time for a drive from the last fix."""
        far_s = self.far_slope * model_s + np.where(is_setting_out, self.setting_out_s, self.under_way_s)
        farness = _farness(np.where(is_setting_out, SETTING_OUT_HASTE * model_s, model_s))
        return model_s + farness * (far_s - model_s)

    def correct_times(self, moments: Records, is_setting_out: Bools) -> None:
        """The bounds of a future time stretch on a log scale, so that they stay in the future."""
        model_s = moments["s"].copy()
        moments["s"] = self.drive_s(model_s, is_setting_out)
        stretch = self.near_bounds + _farness(model_s) * (self.far_bounds - self.near_bounds)
        for bound in ("earliest_s", "latest_s"):
            is_future = (model_s > 0) & (moments[bound] > 0)
            ratio = np.divide(moments[bound], model_s, out=np.ones(len(moments)), where=is_future)
            past_s = model_s + self.past_bounds * (moments[bound] - model_s)
            moments[bound] = np.where(is_future, moments["s"] * ratio**stretch, past_s)


# With too few trips to fit them, the factors that suit taxis in San Francisco and Porto on an untrained network.
ROUGH = Calibration(past_radius=1.2, future_radius=1.15, past_bounds=1.1, near_bounds=1.2, far_bounds=1.25)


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


def fit_line(model_s: Floats, true_s: Floats) -> tuple[float, float]:
    """The slope and the intercept with the least absolute error. The slope stays 1 unless the trips clearly object."""
    pull = SLOPE_PULL * model_s.sum() / np.sqrt(len(model_s))
    lines = [(slope, fit_intercept(slope, model_s, true_s)) for slope in (np.arange(70, 151) / 100).tolist()]
    return min(lines, key=lambda line: abs(true_s - line[0] * model_s - line[1]).sum() + pull * abs(line[0] - 1))


def fit_intercept(slope: float, model_s: Floats, true_s: Floats) -> float:
    return round(max(float(np.median(true_s - slope * model_s)), 0.0), 1)


def _covering(ratios: Floats, coverage: float = COVERAGE) -> float:
    return round(float(np.clip(np.quantile(ratios, coverage), 0.1, 4.0)), 3) if len(ratios) else 1.0


def _farness(model_s: Floats) -> Floats:
    return np.clip((model_s - NEAR_S) / (FAR_S - NEAR_S), 0, 1)
