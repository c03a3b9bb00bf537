"""numba passes a NamedTuple of arrays as seven words for each array, which is slow both to compile and to run."""
# mypy: allow-subclassing-any, allow-untyped-decorators

import zlib
from typing import Any, TypeVar

from numba import extending, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

T = TypeVar("T")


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
        """A short name for symbols; the whole would list every field of every record."""
        return f"Reference{zlib.crc32(self.name.encode())}", ()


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
