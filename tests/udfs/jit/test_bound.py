import numpy as np

from stpme_db.udfs import jit


def test_a_bound_kernel_keeps_the_types_of_its_own_model():
    def scale(factor, values):
        values[0] *= factor

    scale, values = jit.kernel(scale), np.ones(1)
    for factor in (2, 0.25):
        scaled = jit.bound(scale, factor)
        scaled(values)
        scaled(values)
    assert values[0] == 0.25
