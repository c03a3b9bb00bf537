"""Keeping compiled kernels on disk."""

import hashlib
import inspect
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

JIT = Path(__file__).parent


def keep_on_disk(compiled: Any) -> None:
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(Path(inspect.getfile(compiled.py_func)).parent, users_folder)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles
        compiled._cache = _Cache(compiled.py_func)
    numba.config.CACHE_DIR = users_folder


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
    files = sorted({file for folder in (JIT, JIT.parent, package) for file in folder.glob("*.py")})
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return str(Path(users_folder or platformdirs.user_cache_dir("stpme_db"), digest[:16]))
