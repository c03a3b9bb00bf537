"""How the road model's helpers are compiled."""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from stpme_db.udfs.jit import F, compiler

Bools = NDArray[np.bool_]


def inner(function: F) -> F:
    """A kernel that only other kernels may call: a way in from Python would double its compile time.

    It takes every number as 64 bits. numba would compile it anew for each width, and for each literal.
    """
    compiled: Any = compiler(_nrt=False, no_cpython_wrapper=True)(function)
    if template_for := getattr(compiled, "get_call_template", None):
        compiled.get_call_template = lambda args, keywords: template_for(tuple(map(_widened, args)), keywords)
    return compiled


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer | types.Float):
        return types.int64 if isinstance(kind, types.Integer) else types.float64
    return types.unliteral(kind)
