"""Sorting and searching part of an array. numba's own versions allocate, and take seconds to compile."""

from typing import Any

from numpy.typing import NDArray

from stpme_db.udfs.jit import kernel


@kernel
def count_up_to(keys: NDArray[Any], key: float) -> int:
    """How many of the sorted keys are at most `key`."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) >> 1
        if keys[middle] <= key:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def sort_pairs(keys: NDArray[Any], values: NDArray[Any]) -> None:
    """Shell-sort both arrays in place, by key and then by value."""
    gap = len(keys)
    while gap > 1:
        gap = max((5 * gap - 1) // 11, 1)
        for i in range(gap, len(keys)):
            key, value, j = keys[i], values[i], i
            while j >= gap and (keys[j - gap] > key or (keys[j - gap] == key and values[j - gap] > value)):
                keys[j], values[j] = keys[j - gap], values[j - gap]
                j -= gap
            keys[j], values[j] = key, value
