"""Sharing one batch of a slow UDF among threads. DuckDB gives a table of under 122,880 rows only one."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any

import pyarrow as pa

LEAST_PIECE_BYTES = 8000  # some 300 fixes, a millisecond or more of work on roads


def spread(function: Callable[..., pa.Array]) -> Callable[..., pa.Array]:
    """Give a function of constants and columns, whose rows are independent, a first argument `threads`."""

    @wraps(function)
    def on_threads(threads: int, *arguments: Any) -> pa.Array:
        columns = [argument for argument in arguments if isinstance(argument, pa.Array)]
        constants, rows = arguments[: -len(columns)], len(columns[0])
        pieces = min(rows, 2 * threads, columns[0].nbytes // LEAST_PIECE_BYTES) if threads > 1 else 1
        if pieces < 2:
            return function(*arguments)

        def answer(piece: int) -> pa.Array:
            start, stop = rows * piece // pieces, rows * (piece + 1) // pieces
            return function(*constants, *(column[start:stop] for column in columns))

        return pa.concat_arrays(list(_pool(threads, os.getpid()).map(answer, range(pieces))))

    return on_threads


@cache
def _pool(threads: int, _process: int) -> ThreadPoolExecutor:
    """All queries share it, so where DuckDB's own threads each bring a batch, no more than `threads` work at once."""
    return ThreadPoolExecutor(threads, "stpme_db")
