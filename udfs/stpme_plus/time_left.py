"""The distribution of the time that a trip has left: a chance that it is over, and otherwise a log-logistic.

The log-logistic has a spread of its own on each side of its median. Several such distributions, one for each way that
the trip may end, make a mixture.
"""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import TAIL
from stpme_db.udfs.jit import Float32s, inner_kernel
from stpme_db.udfs.jit.lanes import LANES, load, maximum, repeat, total
from stpme_db.udfs.stpme_plus.layout import OUTPUT, Margins, numbered

TAIL_LOGIT = math.log((1 - TAIL) / TAIL)
ARRIVED_BIAS = -3.0  # an output of 0 stands for one trip in twenty being over
BOUND_WEIGHT, ARRIVED_WEIGHT = 0.1, 0.3  # in the loss, beside the error of the median in typical trips
LEAST_SPREAD = 0.003
LONGEST_LOG_S, BISECTION_ROUNDS = 16.0, 12  # three months, to within 0.2%


class TimeLeft(NamedTuple):
    arrived: float
    log_s: float  # of the median
    early_spread: float
    late_spread: float


class Times(NamedTuple):
    """What an answer says of the time left."""

    seconds: float
    earliest_s: float
    latest_s: float
    arrived: float


class MixtureRows(NamedTuple):
    """A mixture is a matrix with a column for each part: its weight, and its TimeLeft with the spreads inverted."""

    weight: int
    arrived: int
    log_s: int
    early_steepness: int
    late_steepness: int


MIXTURE = numbered(MixtureRows)


def empty_mixture(parts: int) -> Float32s:
    return np.zeros((len(MIXTURE), parts), np.float32)


@inner_kernel
def clipped(output: float) -> float:
    """An output that is a logarithm, kept to what is sane."""
    return min(max(output, -8.0), 6.0)


@inner_kernel
def chance_arrived(output: float) -> float:
    return 1 / (1 + math.exp(-min(max(output + ARRIVED_BIAS, -15.0), 15.0)))


@inner_kernel
def time_left_of(outputs: Float32s, row: int, log_unit_s: float, margins: Margins, by_the_clock: bool) -> TimeLeft:
    """From a row of the arrival or approach network's outputs. The unit is half the typical trip."""
    median, early, late = clipped(outputs[row, OUTPUT.median_time]), 0.0, 0.0
    if not by_the_clock:
        early, late = math.log(margins.earliest), math.log(margins.latest)
    return TimeLeft(
        chance_arrived(outputs[row, OUTPUT.arrived]) if by_the_clock else 0.0,
        log_unit_s + median,
        max(median - clipped(outputs[row, OUTPUT.earliest_time]) - early, 0.0) / TAIL_LOGIT,
        max(clipped(outputs[row, OUTPUT.latest_time]) + late - median, 0.0) / TAIL_LOGIT,
    )


@inner_kernel
def time_loss(outputs: Float32s, row: int, seconds: float, trip_s: float, gradients: Float32s) -> float:
    """Log loss for being over, absolute error for the median, and quantile loss for the bounds."""
    arrived = chance_arrived(outputs[row, OUTPUT.arrived])
    gradients[row, OUTPUT.arrived] = ARRIVED_WEIGHT * (arrived - (seconds <= 0))
    if seconds <= 0:
        return -ARRIVED_WEIGHT * math.log(arrived)
    guess, truth = math.exp(clipped(outputs[row, OUTPUT.median_time])) / 2, seconds / trip_s
    log_truth = math.log(2 * truth)
    gradients[row, OUTPUT.median_time] = math.copysign(min(guess, 3.0), guess - truth)
    gradients[row, OUTPUT.earliest_time] = BOUND_WEIGHT * ((outputs[row, OUTPUT.earliest_time] > log_truth) - TAIL)
    gradients[row, OUTPUT.latest_time] = BOUND_WEIGHT * ((outputs[row, OUTPUT.latest_time] > log_truth) - (1 - TAIL))
    return abs(guess - truth) - ARRIVED_WEIGHT * math.log(1 - arrived)


@inner_kernel
def _log_quantile(left: TimeLeft, level: float) -> float:
    if level <= left.arrived:
        return -math.inf
    logit = math.log((level - left.arrived) / (1 - level))
    return left.log_s + logit * (left.early_spread if logit < 0 else left.late_spread)


@inner_kernel
def _stretched(log_s: float, log_earliest: float, log_latest: float, arrived: float, stretch: float) -> Times:
    if log_s == -math.inf:
        return Times(0.0, 0.0, math.exp(log_latest), arrived)
    log_earliest, log_latest = log_s + stretch * (log_earliest - log_s), log_s + stretch * (log_latest - log_s)
    return Times(math.exp(log_s), math.exp(log_earliest), math.exp(min(log_latest, LONGEST_LOG_S)), arrived)


@inner_kernel
def times_of(left: TimeLeft, stretch: float) -> Times:
    """The median, and bounds that hold COVERAGE before they are stretched about it."""
    return _stretched(
        _log_quantile(left, 0.5), _log_quantile(left, TAIL), _log_quantile(left, 1 - TAIL), left.arrived, stretch
    )


@inner_kernel
def between(times: Times, others: Times, share: float) -> Times:
    """That share of the way from some times to others. A quantile that the chance of being over reaches is 0."""
    arrived = times.arrived + share * (others.arrived - times.arrived)
    return Times(
        (times.seconds + share * (others.seconds - times.seconds)) * (arrived < 0.5),
        (times.earliest_s + share * (others.earliest_s - times.earliest_s)) * (arrived < TAIL),
        (times.latest_s + share * (others.latest_s - times.latest_s)) * (arrived < 1 - TAIL),
        arrived,
    )


@inner_kernel
def put_part(mixture: Float32s, part: int, weight: float, left: TimeLeft) -> None:
    mixture[MIXTURE.weight, part], mixture[MIXTURE.arrived, part] = weight, left.arrived
    mixture[MIXTURE.log_s, part] = left.log_s
    mixture[MIXTURE.early_steepness, part] = 1 / max(left.early_spread, LEAST_SPREAD)
    mixture[MIXTURE.late_steepness, part] = 1 / max(left.late_spread, LEAST_SPREAD)


@inner_kernel
def _ending_by(mixture: Float32s, log_s: float) -> float:
    """The weight of the trips that are not over yet, and end within that time.

    Two parabolas stand in for the logistic function. They have its median, and its quantiles at the bounds.
    """
    sums = repeat(0)
    for part in range(0, mixture.shape[1], LANES):
        beyond = (log_s - load(mixture, MIXTURE.log_s, part)) * 0.25
        late = maximum(1 - maximum(beyond, 0) * load(mixture, MIXTURE.late_steepness, part), 0)
        early = maximum(1 - maximum(0 - beyond, 0) * load(mixture, MIXTURE.early_steepness, part), 0)
        weight = load(mixture, MIXTURE.weight, part) * (1 - load(mixture, MIXTURE.arrived, part))
        sums += weight * (1 + early * early - late * late)
    return total(sums) / 2


@inner_kernel
def times_of_mixture(mixture: Float32s, stretch: float) -> Times:
    """Like `times_of`. The three quantiles are bisected side by side, which keeps the processor busy."""
    weights, overs = repeat(0), repeat(0)
    for part in range(0, mixture.shape[1], LANES):
        weights += load(mixture, MIXTURE.weight, part)
        overs += load(mixture, MIXTURE.weight, part) * load(mixture, MIXTURE.arrived, part)
    weight, over = total(weights), total(overs)
    to_median, to_earliest, to_latest = 0.5 * weight - over, TAIL * weight - over, (1 - TAIL) * weight - over
    median = earliest = latest = step = LONGEST_LOG_S / 2
    for _ in range(BISECTION_ROUNDS):
        step /= 2
        median += math.copysign(step, to_median - _ending_by(mixture, median))
        earliest += math.copysign(step, to_earliest - _ending_by(mixture, earliest))
        latest += math.copysign(step, to_latest - _ending_by(mixture, latest))
    return _stretched(
        median if to_median > 0 else -math.inf,
        earliest if to_earliest > 0 else -math.inf,
        latest if to_latest > 0 else -math.inf,
        over / weight,
        stretch,
    )
