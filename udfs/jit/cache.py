"""Keeping compiled kernels on disk, in place of numba's `cache=True`.

numba's cache misses an edit to a callee in another file, and raises an error if a file is damaged or cannot be written.
Here such a file only means that the kernel is compiled again.
"""
# mypy: allow-subclassing-any

import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

UDFS = Path(__file__).parents[1]
CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """One file for each set of argument types: a checksum, then the pickled machine code.

    The files are in the user's cache folder or, if that cannot be written, in the `__pycache__` beside the kernel.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        package = Path(inspect.getfile(function)).parent
        version = _digest([_digest_of_sources(folder) for folder in source_folders(package)])
        users_folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("stpme_db"))
        self._folders = [users_folder / version, package / "__pycache__" / version]

    def load_overload(self, types: tuple[Any, ...], context: Any) -> Any:
        """The compiled kernel for these argument types, or None."""
        # numba's cache calls context.refresh() here, which imports its whole compiler. Loading needs only the runtime.
        rtsys.initialize(context)
        name = self._file_name(types, context.codegen())
        for folder in self._folders:
            if pickled := _read_checked(folder / name):
                compiled = CompileResult._rebuild(context, *pickle.loads(pickled))
                if compiled.signature.args == types:  # two different types may have the same name
                    return compiled
        return None

    def save_overload(self, types: tuple[Any, ...], compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses that are valid only in this process
            return
        name, pickled = self._file_name(types, compiled.codegen), serialize.dumps(compiled._reduce())
        for folder in self._folders:
            with suppress(OSError):
                _write_checked(folder / name, pickled)
                return

    def _file_name(self, types: tuple[Any, ...], codegen: Any) -> str:
        """It depends on all that the machine code does, apart from the sources, which name the folder."""
        function = self._function
        closure = serialize.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        kernel = [function.__module__, function.__qualname__, function.__code__.co_firstlineno, closure]
        compiler = [sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple()]
        return f"{function.__name__.strip('<>')}-{_digest([*kernel, *compiler, *map(str, types)])}.kernel"


def source_folders(package: Path) -> list[Path]:
    """The folders whose code a kernel in `package` may use. An edit in any of them gives it a new cache folder."""
    return [UDFS / "jit", UDFS, package]


@cache
def _digest_of_sources(folder: Path) -> str:
    """Taken once, as the folder is imported: a process keeps running that code even if the files change later."""
    return _digest([file.read_bytes() for file in sorted(folder.glob("*.py"))])


def _digest(parts: list[Any]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:16]


def _read_checked(file: Path) -> bytes | None:
    """What `_write_checked` wrote, or None if the file is missing, unreadable or damaged."""
    try:
        stored = file.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:CHECKSUM_BYTES], stored[CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def _write_checked(file: Path, content: bytes) -> None:
    """Write a file in one step, so that other processes see all of it or none."""
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished = file.with_suffix(f".{uuid.uuid4().hex}")
    try:
        unfinished.write_bytes(hashlib.sha256(content).digest() + content)
        unfinished.replace(file)
    finally:
        unfinished.unlink(missing_ok=True)
