"""Travel time is inverse Gaussian, with a mean speed and a variance that are linear in attributes.

A link's speed is its prior speed times 1 + Σ ω, and its *dispersion*, the variance of travel time for each
second driven, is a usual one + Σ γ. The sums run over the attributes below. Means and variances add up along
a path. The trip is one more attribute, a `factor` on speed that is estimated from its own fixes.
"""

import math
from typing import Any

import numpy as np

from stpme_db.udfs.clock import DAY, HOUR
from stpme_db.udfs.jit import Records, inner_kernel, kernel
from stpme_db.udfs.roads.model import FULL, NO_PERSONALISATION, RECORDED_SPEED, Roads

WEIGHT = np.dtype([("speed", "f4"), ("dispersion", "f4")])

VALUES = 16  # of class, lanes and limit
HOURS = 48  # of a workday, then of a Saturday or Sunday
PERIODS = 12  # of four hours from 23:00, likewise


def layout(links: int) -> dict[str, tuple[int, int]]:
    """The attributes in the order of their weights, and how many values and times each has."""
    return {
        "all": (1, 1),
        "hour": (1, HOURS),
        "hour of week": (1, 7 * 24),
        "class": (VALUES, 1),
        "class and hour": (VALUES, HOURS),
        "lanes": (VALUES, 1),
        "limit": (VALUES, 1),
        "edge": (links, 1),
        "edge and period": (links, PERIODS),
    }


def first_weights(links: int) -> list[int]:
    """Where the weights of each attribute start, and lastly how many there are."""
    return [0, *np.cumsum([values * times for values, times in layout(links).values()]).tolist()]


ALL, BY_HOUR, BY_WEEK, BY_CLASS, BY_CLASS_HOUR, BY_LANES, BY_LIMIT, BY_EDGE, *_ = first_weights(0)

USUAL_DISPERSION_S = 8.0
LEAST_SHARE, LEAST_DISPERSION_S = 0.05, 0.3
PLAIN_MPS = 10.0  # on every link, where recorded speeds stand in for the model's

TIME_WEIGHT = 0.7  # successive delays are not independent, so their evidence counts for less
STOP_COST, SPEEDING_COST = 3.0, 5.0  # where the slow and the fast tail begin
FORGETTING_S = 1800.0
READING_S = 10.0  # a recorded speed has the weight of a drive this long


@inner_kernel
def hour_of_week(local: int) -> int:
    """From 0 on Monday at midnight."""
    return (local + 3 * DAY) // HOUR % (7 * 24)


@inner_kernel
def weights_of(links: Records, link: int, hour: int) -> tuple[Any, ...]:
    """Which weights apply to a link at some hour of the week."""
    is_weekend = hour >= 5 * 24
    hour_of_day, period = hour % 24 + 24 * is_weekend, (hour + 1) % 24 // 4 + PERIODS // 2 * is_weekend
    return (
        np.int64(ALL),
        BY_HOUR + hour_of_day,
        BY_WEEK + hour,
        BY_CLASS + links[link].road_class,
        BY_CLASS_HOUR + links[link].road_class * HOURS + hour_of_day,
        BY_LANES + links[link].lanes,
        BY_LIMIT + links[link].limit,
        BY_EDGE + link,
        BY_EDGE + len(links) + link * PERIODS + period,
    )


@inner_kernel
def link_speed(links: Records, weights: Records, variant: int, link: int, hour: int) -> tuple[float, float]:
    """A link's mean speed in m/s, and its dispersion in seconds."""
    if variant == RECORDED_SPEED:
        return PLAIN_MPS, USUAL_DISPERSION_S
    share, dispersion_s = 1.0, USUAL_DISPERSION_S
    for w in weights_of(links, link, hour):
        share += weights[w].speed
        dispersion_s += weights[w].dispersion
    return links[link].prior_mps * max(share, LEAST_SHARE), max(dispersion_s, LEAST_DISPERSION_S)


@kernel
def set_usual_speeds(links: Records, weights: Records) -> None:
    """To the mean over a Wednesday's waking hours."""
    for link in range(len(links)):
        links[link].usual_mps = 0.0
        for hour in range(2 * 24 + 8, 3 * 24, 4):
            links[link].usual_mps += link_speed(links, weights, FULL, link, hour)[0] / 4


@inner_kernel
def time_cost(state: Any, taken_s: float, mean_s: float, variance: float) -> float:
    """The inverse Gaussian's exponent for one drive, with wider tails: a vehicle may stop for any time."""
    dispersion_s = (variance + 1) / (mean_s + 1) + state.factor_variance * taken_s
    surprise = (taken_s - mean_s / state.factor) ** 2 / (2 * dispersion_s * (taken_s + 2))
    if mean_s / state.factor < taken_s:
        return TIME_WEIGHT * min(surprise, STOP_COST)
    return TIME_WEIGHT * (
        surprise if surprise < SPEEDING_COST else SPEEDING_COST * (1 + math.log(surprise / SPEEDING_COST))
    )


@inner_kernel
def _drifted(roads: Roads, state: Any, kept: float) -> tuple[float, float]:
    """The trip's factor and its variance, decayed toward the prior: a share `kept` of the estimate remains."""
    return 1 + kept * (state.factor - 1), kept**2 * state.factor_variance + (1 - kept**2) * roads.trip_spread**2


@inner_kernel
def update_factor(roads: Roads, state: Any, taken_s: float, mean_s: float, variance: float) -> None:
    """Learn the trip's own speed from one drive, by a Kalman filter that slowly forgets."""
    seen = min(mean_s / taken_s, 5.0)
    if roads.variant == RECORDED_SPEED:
        state.factor = max(seen, 0.1)
    elif roads.variant != NO_PERSONALISATION:
        factor, prior_variance = _drifted(roads, state, math.exp(-taken_s / FORGETTING_S))
        gain = prior_variance / (prior_variance + factor * (variance + 1) / (mean_s + 1) / taken_s)
        state.factor, state.factor_variance = max(factor + gain * (seen - factor), 0.2), (1 - gain) * prior_variance


@inner_kernel
def factor_ahead(roads: Roads, state: Any, ahead_s: float) -> tuple[float, float]:
    """The trip's mean factor over the time to come, as it drifts back to the usual, and the variance of that."""
    kept = 1.0 if roads.variant == RECORDED_SPEED else 1 / (1 + ahead_s / (2 * FORGETTING_S))
    return _drifted(roads, state, kept)


@inner_kernel
def time_quantile(mean_s: float, spread: float, z: float) -> float:
    """The time at the normal quantile `z`, by the Birnbaum-Saunders approximation to the inverse Gaussian.

    `spread` is the standard deviation over the mean.
    """
    half = z * spread / 2
    return mean_s / (1 + spread**2 / 2) * (half + math.sqrt(1 + half**2)) ** 2
