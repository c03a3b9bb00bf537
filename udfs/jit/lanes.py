"""A numba type for 32 float32 values that stay in SIMD registers.

numba's loop vectoriser cannot keep a block of sums in registers, which a fast matrix product needs, and it
takes seconds to compile what it unrolls. LLVM lowers this type to whatever the processor has. Each function's
Python body says what it does, and is what runs when the JIT is off. A number may stand for 32 of itself.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import default_manager
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable
from numpy.typing import NDArray

from stpme_db.udfs.jit import Float32s

LANES = 32
Lanes = NDArray[Any]
F = TypeVar("F", bound=Callable[..., Any])


class _LanesType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


_LANES = _LanesType("Lanes")
_MATRIX = types.Array(types.float32, 2, "C", readonly=True)  # which writable ones convert to
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_ANY_ORDER = ("contract", "reassoc", "nsz", "nnan")

register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


@lower_cast(types.Number, _LanesType)  # type: ignore[untyped-decorator]
def _repeat(context: Any, builder: Any, given: Any, _: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), context.cast(builder, number, given, types.float32), _INTS.element(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _compiled_as(signature: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """Have numba compile calls of a function to the instructions of `emit(builder, *arguments)`."""

    def register(function: F) -> F:
        typers = [lambda a: signature, lambda a, b: signature, lambda a, b, c: signature, lambda a, b, c, d: signature]
        type_callable(function)(lambda _: typers[len(signature.args) - 1])
        lower_builtin(function, *signature.args)(lambda _, builder, __, values: emit(builder, *values))
        return function

    return register


def _register_operator(operation: Callable[..., Any], instruction: str) -> None:
    binary = _LANES(_LANES, _LANES)
    type_callable(operation)(lambda _: lambda a, b: binary if _LANES in (a, b) else None)
    lower_builtin(operation, _LANES, _LANES)(
        lambda _, builder, __, values: getattr(builder, instruction)(*values, flags=("contract",))
    )


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _register_operator(getattr(operator, _name), _instruction)
    _register_operator(getattr(operator, f"i{_name}"), _instruction)


def _address(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    model = models.ArrayModel(default_manager, _MATRIX)
    width = builder.extract_value(model.get(builder, matrix, "shape"), 1)
    first = builder.gep(model.get(builder, matrix, "data"), [builder.add(builder.mul(row, width), column)])
    return builder.bitcast(first, _FLOATS.as_pointer())


def _llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=_ANY_ORDER)


def _emit_store(builder: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(builder, matrix, row, column), align=4)


@_compiled_as(_LANES(_MATRIX, types.intp, types.intp), lambda b, *at: b.load(_address(b, *at), align=4))
def load(matrix: Float32s, row: int, column: int) -> Lanes:
    return matrix[row, column : column + LANES].copy()


@_compiled_as(types.none(_MATRIX, types.intp, types.intp, _LANES), _emit_store)
def store(matrix: Float32s, row: int, column: int, lanes: Lanes | float) -> None:
    matrix[row, column : column + LANES] = lanes


@_compiled_as(
    types.float32(_MATRIX, types.intp),
    lambda b, matrix, at: b.load(b.bitcast(_address(b, matrix, at.type(0), at), _FLOATS.element.as_pointer())),
)
def element(matrix: Float32s, at: int) -> float:
    """One value, counted along the rows, without numba's test for a negative index."""
    return matrix.item(at)


@_compiled_as(_LANES(_LANES), lambda _, lanes: lanes)
def repeat(number: float) -> Lanes:
    return np.full(LANES, number, np.float32)


@_compiled_as(_LANES(_LANES, _LANES), lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
def maximum(x: Lanes, y: Lanes | float) -> Lanes:
    return np.fmax(x, y)


@_compiled_as(_LANES(_LANES, _LANES), lambda b, x, y: b.select(b.fcmp_ordered(">", x, _FLOATS(None)), y, _FLOATS(None)))
def where_positive(x: Lanes, y: Lanes | float) -> Lanes:
    return np.where(x > 0, y, 0).astype(np.float32)


@_compiled_as(_LANES(_LANES), lambda b, x: _llvm(b, "sqrt", _FLOATS, x))
def sqrt(x: Lanes) -> Lanes:
    return np.sqrt(x)


@_compiled_as(_LANES(_LANES), lambda b, x: _llvm(b, "rint", _FLOATS, x))
def rint(x: Lanes) -> Lanes:
    return np.rint(x)


@_compiled_as(_LANES(_LANES), lambda b, x: b.sitofp(b.bitcast(x, _INTS), _FLOATS))
def to_bits(x: Lanes) -> Lanes:
    """The bits of each value, read as a whole number."""
    return x.astype(np.float32).view(np.int32).astype(np.float32)


@_compiled_as(_LANES(_LANES), lambda b, x: b.bitcast(b.fptosi(x, _INTS), _FLOATS))
def from_bits(x: Lanes) -> Lanes:
    return x.astype(np.int32).view(np.float32)


@_compiled_as(
    types.float32(_LANES), lambda b, x: _llvm(b, "vector.reduce.fadd", _FLOATS.element, _FLOATS.element(0), x)
)
def total(x: Lanes) -> float:
    return float(x.sum())


@_compiled_as(types.float32(_LANES), lambda b, x: _llvm(b, "vector.reduce.fmax", _FLOATS.element, x))
def largest(x: Lanes) -> float:
    return float(x.max())


def aligned_zeros(rows: int, columns: int) -> Float32s:
    """A matrix that starts on a cache line, so that no load of a row's lanes straddles two."""
    spare = np.zeros(rows * columns + 16, np.float32)
    start = -spare.ctypes.data % 64 // 4
    return spare[start : start + rows * columns].reshape(rows, columns)
