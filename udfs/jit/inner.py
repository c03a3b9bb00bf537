"""Compiling a helper only as a part of the kernels that call it.

numba optimises each function together with all that it calls, so a helper six calls deep would be turned into machine
code six times.
"""
# mypy: allow-subclassing-any

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numba
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


def as_part_of_callers(function: Callable[..., Any]) -> Any:
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _InnerCompiler}
    compiled: Any = numba.njit(error_model="numpy", **options)(function)
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: template_for(tuple(map(_widened, args)), keywords)
    return compiled


def _widened(kind: Any) -> Any:
    """numba would compile a function anew for each width of a number, and for each literal."""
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
