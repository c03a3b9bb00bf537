"""What the held-out examples decide: how wide the bounds are, and whether two networks' points beat one's."""

from functools import partial

import numpy as np

from stpme_db.udfs.answers import COVERAGE, Arrivals, empty_arrivals
from stpme_db.udfs.geo import METRES_PER_DEGREE
from stpme_db.udfs.jit import Bools, Floats, Ints
from stpme_db.udfs.stpme_plus.arrival import TAIL, Margins, read_arrivals
from stpme_db.udfs.stpme_plus.examples import Examples
from stpme_db.udfs.stpme_plus.model import Calibration, Model
from stpme_db.udfs.stpme_plus.network import run
from stpme_db.udfs.stpme_plus.readout import Blend, blend_in, empty_medians, find_medians

TRUSTS = [4.0**power for power in range(-2, 7)]
WORTHWHILE = 0.97  # blending triples the time of an estimate, so it must cut the miss to this share or less
SURELY_BETTER = 0.99  # and more trust must cut it to this share of that, since few held-out trips can mislead
DOUBT_TRIPS = 3  # a few held-out trips vary less than all do, so a radius from this many is doubled


def calibrate(model: Model, held_out: Examples, spans: Ints, trips: int) -> Calibration:
    """The examples come from so many `trips`. `spans` has, for each example, its object's earlier trips."""
    arrivals, seconds = empty_arrivals(len(spans)), held_out.outcomes["seconds"]
    inputs, contexts, situations = held_out.features
    read_arrivals(model.setting.scales, Margins(), situations, run(model.networks.arrival, inputs, contexts), arrivals)
    doubt = 1 + (DOUBT_TRIPS / trips) ** 1.25
    margins = Margins(
        _factor(_misses_m(held_out, arrivals), arrivals.radius_m, COVERAGE) * doubt,
        _factor(seconds, arrivals.earliest_s, TAIL) / doubt**0.25,
        _factor(seconds, arrivals.latest_s, 1 - TAIL) * doubt**0.25,
    )
    arrivals.radius_m[:] *= margins.radius
    best_blend = partial(_best_blend, model, held_out, arrivals, doubt)
    unknown, has_past = best_blend(np.zeros_like(spans), np.ones(len(spans), bool)), spans[:, 1] > spans[:, 0]
    return Calibration(margins, unknown, best_blend(spans, has_past) if has_past.any() else unknown)


def _best_blend(
    model: Model, held_out: Examples, arrivals: Arrivals, doubt: float, spans: Ints, counted: Bools
) -> Blend:
    (inputs, contexts, situations), medians = held_out.features, empty_medians(model.candidates, len(spans))
    scores = run(model.networks.destination, inputs, contexts)
    find_medians(model.candidates, model.places, situations, spans, scores, medians)
    best, best_m = Blend(), WORTHWHILE * _misses_m(held_out, arrivals)[counted].mean()
    for trust in TRUSTS:
        blended = Arrivals(*map(np.copy, arrivals))
        blend_in(Blend(trust), Blend(trust), spans, medians.points, blended)
        misses_m = _misses_m(held_out, blended)[counted]
        if misses_m.mean() < best_m:
            best = Blend(trust, _factor(misses_m, blended.radius_m[counted], COVERAGE) * doubt)
            best_m = SURELY_BETTER * misses_m.mean()
    return best


def _misses_m(held_out: Examples, arrivals: Arrivals) -> Floats:
    now, outcomes = held_out.features.situations, held_out.outcomes
    x = ((arrivals.lon - now["lon"] + 180) % 360 - 180) * now["metres_east"]
    return np.hypot(x - outcomes["x"], (arrivals.lat - now["lat"]) * METRES_PER_DEGREE - outcomes["y"])


def _factor(truths: Floats, bounds: Floats, share: float) -> float:
    """The factor on the bounds that puts that share of the truths below them."""
    return float(np.clip(np.quantile(truths / bounds, share), 0.001, 20.0))
