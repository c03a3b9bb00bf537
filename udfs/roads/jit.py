"""How the road model's helpers are compiled.

numba optimises each function together with all that it calls, so a helper six calls deep would be turned into machine
code six times.
"""
# mypy: allow-subclassing-any

from types import SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import NDArray

from stpme_db.udfs.jit import F

Bools = NDArray[np.bool_]


def inner(function: F) -> F:
    """A helper that only kernels may call. It becomes machine code as a part of them, and is cached with them.

    It takes every number as 64 bits. numba would compile it anew for each width, and for each literal.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _InnerCompiler}
    compiled: Any = numba.njit(error_model="numpy", **options)(function)
    if template_for := getattr(compiled, "get_call_template", None):
        compiled.get_call_template = lambda args, keywords: template_for(tuple(map(_widened, args)), keywords)
    return compiled


def _widened(kind: Any) -> Any:
    if isinstance(kind, types.Integer | types.Float):
        return types.int64 if isinstance(kind, types.Integer) else types.float64
    return types.unliteral(kind)


class _InnerCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
        super().__init__(typing, target, _Unfinished(target.codegen(), "inner"), *others)


class _Unfinished(JITCodeLibrary):
    """Code that is only ever linked into other code."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # it has no place in memory for numba to write to

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
