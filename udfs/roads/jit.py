"""How the road model's helpers are compiled.

numba optimises each function together with all that it calls, so a helper six calls deep would be turned into machine
code six times. And it passes a NamedTuple of arrays as seven words for each array. The two decorators avoid both.
"""
# mypy: allow-subclassing-any, allow-untyped-decorators

from types import SimpleNamespace
from typing import Any, TypeVar

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import AttributeTemplate
from numpy.typing import NDArray

from stpme_db.udfs.jit import F

Bools = NDArray[np.bool_]
T = TypeVar("T")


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


def by_reference(named_tuple: type[T]) -> type[T]:
    """Let kernels hand a NamedTuple on as one pointer. They can then only read its fields, by name."""

    @extending.typeof_impl.register(named_tuple)
    def typeof(value: Any, context: Any) -> _Reference:
        return _Reference(types.NamedTuple([extending.typeof_impl(field, context) for field in value], named_tuple))

    return named_tuple


class _Reference(types.Type):
    def __init__(self, to: Any) -> None:
        self.to = to
        super().__init__(f"&{to}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.to.instance_class.__name__, ()


@extending.register_model(_Reference)
class _Pointer(extending.models.PrimitiveModel):
    def __init__(self, models: Any, reference: _Reference) -> None:
        super().__init__(models, reference, models[reference.to].get_value_type().as_pointer())


@extending.unbox(_Reference)
def _from_python(reference: _Reference, value: Any, c: Any) -> Any:
    fields = c.unbox(reference.to, value)
    return extending.NativeValue(cgutils.alloca_once_value(c.builder, fields.value), fields.is_error)


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.to[reference.to.fields.index(name)]


@extending.lower_getattr_generic(_Reference)
def _read_field(_: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, pointer, 0, reference.to.fields.index(name)))
