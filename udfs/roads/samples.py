"""Answers as summaries of the weighted samples in `work.samples`."""

from statistics import NormalDist

import numpy as np

from stpme_db.udfs.jit import inner_kernel
from stpme_db.udfs.roads.space import Point, apart_m, between, point_of
from stpme_db.udfs.roads.work import SAMPLES, Work

# Evenly spaced quantiles stand for the standard normal with less noise than random draws.
NORMAL = np.array([NormalDist().inv_cdf((i + 0.5) / SAMPLES) for i in range(SAMPLES)])
WEISZFELD_ROUNDS = 12


@inner_kernel
def quantile(work: Work, share: float) -> float:
    """The value below which that share of the weight lies. It leaves values and weights sorted."""
    samples, count, total = work.samples, work.state[0].samples, 0.0
    for i in range(count):
        weight, value, slot = samples[i].weight, samples[i].value, i
        total += weight
        while slot and samples[slot - 1].value > value:
            samples[slot].weight, samples[slot].value = samples[slot - 1].weight, samples[slot - 1].value
            slot -= 1
        samples[slot].weight, samples[slot].value = weight, value
    left = share * total - samples[0].weight / 2
    for i in range(1, count):
        step = (samples[i - 1].weight + samples[i].weight) / 2
        if left < step:  # between two samples, unless they are of different guesses
            is_alike = samples[i - 1].weight == samples[i].weight
            share = max(left, 0.0) / step if is_alike else 1.0 * (left > samples[i - 1].weight / 2)
            return samples[i - 1].value + share * (samples[i].value - samples[i - 1].value)
        left -= step
    return samples[count - 1].value


@inner_kernel
def geometric_median(work: Work) -> Point:
    """The point with the least mean distance to the samples. Their values become their distances from it."""
    samples, centre = work.samples, point_of(work.samples[0])
    for round_ in range(WEISZFELD_ROUNDS):
        total, moved = 0.0, centre
        for i in range(work.state[0].samples):
            samples[i].value, samples[i].weight = apart_m(centre, point_of(samples[i])), 1.0
            pull = 1 / (samples[i].value + 1) if round_ else 1.0
            total += pull
            moved = between(moved, point_of(samples[i]), pull / total)
        centre = moved
    return centre
