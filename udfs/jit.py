"""How kernels are compiled and cached, and the array types they take.

Kernels are serial and release the GIL: DuckDB supplies the threads, and numba's own would abort the
process inside a UDF.
"""

import hashlib
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Int32s = NDArray[np.int32]
Floats = NDArray[np.float64]
Float32s = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Records = NDArray[np.void]

F = TypeVar("F", bound=Callable[..., Any])


def compiler(**options: Any) -> Callable[[F], F]:
    """A decorator that compiles with these numba options, on first use, and keeps the result on disk."""

    def compile_lazily(function: F) -> F:
        if numba.config.DISABLE_JIT:
            return function
        compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = _cache_folder(Path(inspect.getfile(function)).parent, users_folder)
        with suppress(RuntimeError):  # no folder is writable, so each process compiles
            compiled._cache = _Cache(function)
        numba.config.CACHE_DIR = users_folder
        return cast(F, compiled)

    return compile_lazily


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, types: tuple[Any, ...], context: Any) -> Any:
        """numba's own would first import its whole compiler, and SciPy, which takes a quarter of a short process."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(types, context)
            # Two processes that compile a kernel for different types at once may save both under one name.
            return loaded if loaded and loaded.signature.args == types else None


@cache
def _cache_folder(package: Path, users_folder: str) -> str:
    """A folder named after all the code that a kernel may call: numba watches only the kernel's file."""
    files = sorted({*Path(__file__).parent.glob("*.py"), *package.glob("*.py")})
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return str(Path(users_folder or platformdirs.user_cache_dir("stpme_db"), digest[:16]))


# A kernel that neither makes nor returns an array needs no reference counts, which cost more than its work.
kernel = compiler(_nrt=False)
# The same, for only other kernels to call: it compiles faster without an entrance for Python.
inner_kernel = compiler(_nrt=False, no_cpython_wrapper=True)
# The same as the first, free to reorder floating-point sums so that loops use SIMD.
simd_kernel = compiler(_nrt=False, fastmath={"reassoc", "contract", "nsz", "arcp"})
allocating_kernel = compiler()


def bound(function: Callable[..., None], *model: object) -> Callable[..., None]:
    """`partial` for a kernel whose other arguments always have the same types, as these are checked only once.

    numba takes longer to check the types in a model's NamedTuples than a kernel takes to answer one trip.
    """
    if numba.config.DISABLE_JIT:
        return partial(function, *model)
    entrance = None

    def call(*arguments: object) -> None:
        nonlocal entrance
        entrance = entrance or cast(Any, function).compile(tuple(map(numba.typeof, model + arguments)))
        entrance(*model, *arguments)

    return call


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Arrow's arrays are read-only, and numba would compile a kernel again for one that is not."""
    array.setflags(write=False)
    return array
