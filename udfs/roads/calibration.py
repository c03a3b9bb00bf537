"""Corrections, fitted on trips kept out of training, that give radii and time bounds 80% coverage."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Bools, Floats, Records
from stpme_db.udfs.roads.delays import farness
from stpme_db.udfs.roads.space import metres_between
from stpme_db.udfs.roads.tracks import Tracks, is_setting_out, last_fixes

SOON_S, LATER_S = 240.0, 600.0  # `radius_growth` is phased in between these times after the last fix
HERE_M = 100.0  # a vehicle this near a place may be stopping there


class Calibration(NamedTuple):
    """Factors on the model's radii and bounds. The defaults change nothing, which models of format 1 rely on."""

    past_radius: float = 1.0
    future_radius: float = 1.0
    past_bounds: float = 1.0
    near_bounds: float = 1.0
    whole_bounds: float = 1.0  # for a far place, from a lone fix
    rest_bounds: float = 1.0  # and from a trip under way
    radius_growth: float = 1.0  # on top of future_radius, for a position far ahead
    stay_s: float | None = None  # for a place where the vehicle is now, `latest` is at least this long after its fix

    def radius_factors(self, ahead_s: Floats) -> Floats:
        """For positions so many seconds after the last fix."""
        growth = self.radius_growth ** np.interp(ahead_s, [SOON_S, LATER_S], [0, 1])
        return np.where(ahead_s > 0, self.future_radius * growth, self.past_radius)

    def correct_times(self, moments: Records, tracks: Tracks, delay_s: Floats, is_here: Bools) -> None:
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
        if self.stay_s is not None:
            moments["earliest_s"][is_here] = np.minimum(moments["earliest_s"][is_here], 0)
            moments["latest_s"][is_here] = np.maximum(moments["latest_s"][is_here], self.stay_s)


# With too few trips to fit them, the factors that suit city taxis on an untrained network.
ROUGH = Calibration(
    past_radius=1.2,
    future_radius=1.15,
    past_bounds=1.1,
    near_bounds=1.2,
    whole_bounds=1.15,
    rest_bounds=1.8,
    radius_growth=2.4,
    stay_s=50.0,
)


def is_at_place(tracks: Tracks, lon: Floats, lat: Floats) -> Bools:
    last = last_fixes(tracks)
    return metres_between(tracks.lon[last], tracks.lat[last], lon, lat) < HERE_M
