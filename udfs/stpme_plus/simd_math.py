"""Elementary functions of 32 values at once, no more exact than their users need."""

import math

from stpme_db.udfs.jit import inner_kernel
from stpme_db.udfs.jit.lanes import Lanes, from_bits, maximum, rint, to_bits, where_positive


@inner_kernel
def absolute(x: Lanes) -> Lanes:
    return maximum(x, 0 - x)


@inner_kernel
def minimum(x: Lanes, y: Lanes | float) -> Lanes:
    return 0 - maximum(0 - x, 0 - y)


@inner_kernel
def where_equal(x: Lanes, y: float, value: Lanes | float) -> Lanes:
    """`value` where the whole numbers `x` are `y`, and 0 elsewhere."""
    return where_positive(0.5 - (x - y) * (x - y), value)


@inner_kernel
def wrap_lons(degrees: Lanes) -> Lanes:
    return degrees - rint(degrees * (1 / 360)) * 360


@inner_kernel
def rough_log(x: Lanes) -> Lanes:
    """A straight line between powers of two, so up to 0.06 too low."""
    return to_bits(x) * (math.log(2) / 2**23) - 127 * math.log(2)


@inner_kernel
def log(x: Lanes) -> Lanes:
    """Within 0.001."""
    power = to_bits(x) * (1 / 2**23) - 127
    part = power - rint(power - 0.5)
    return (power + part * (1 - part) * (0.4209 - 0.1564 * part)) * math.log(2)


@inner_kernel
def exp(x: Lanes) -> Lanes:
    """Within 0.01%, for x up to 80; never quite 0."""
    power = maximum(x, -40.0) * (1 / math.log(2))
    whole = rint(power)
    part = power - whole
    return from_bits((whole + 127) * 2**23) * (1 + part * (0.693283 + part * (0.242211 + part * 0.055009)))


@inner_kernel
def sigmoid(x: Lanes) -> Lanes:
    return 1 / (1 + exp(minimum(0 - x, 40.0)))
