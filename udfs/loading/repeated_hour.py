"""Telling apart the two passes of the hour that a wall clock shows twice when it is put back."""

import numpy as np

from stpme_db.udfs.jit import Bools, Bytes, Floats, Ints, inner_kernel, kernel
from stpme_db.udfs.loading.logs import Logs, distance_m

NONE = -1
OPENING_M = 200.0
LEAST_SAVING_M = 500.0


def in_second_pass(start: int, end: int, log: Ints, ts: Ints, lon: Floats, lat: Floats, file: Ints, row: Ints) -> Bools:
    """For fixes in the order of log and wall-clock time, which of those from `start` to `end` came second.

    The order of files and rows settles it if there the clock is seen to go back. Otherwise the fixes are assigned
    to the two passes so that the path through them all is short.
    """
    offsets, unused = np.append(np.flatnonzero(np.diff(log, prepend=0)), len(log)), np.zeros(0, np.uint8)
    logs = Logs(offsets, ts.copy(), lon.copy(), lat.copy(), unused, unused)
    second = np.zeros(len(ts), np.uint8)
    _assign(logs, start, end, np.lexsort((row, file, log)), second, np.empty((len(ts), 2), np.uint8))
    return (second == 1) & (ts >= start) & (ts < end)


@kernel
def _assign(logs: Logs, start: int, end: int, by_row: Ints, second: Bytes, came_from: Bytes) -> None:
    for log in range(len(logs.offsets) - 1):
        first, stop = logs.offsets[log], logs.offsets[log + 1]
        low, high = first, stop
        while low < stop and logs.ts[low] < start:
            low += 1
        while high > low and logs.ts[high - 1] >= end:
            high -= 1
        if low < high and not _assign_by_rows(logs.ts, end - start, by_row[first:stop], second):
            before, after = low - 1 if low > first else NONE, high if high < stop else NONE
            _assign_by_path(logs, before, low, high, after, second, came_from)


@inner_kernel
def _assign_by_rows(ts: Ints, hour: int, rows: Ints, second: Bytes) -> bool:
    """Split where the clock jumps back, if the rows are otherwise sorted by time. Return whether they are."""
    for direction in (1, -1):
        turns, turn = 0, 0
        for i in range(1, len(rows)):
            if direction * (ts[rows[i]] - ts[rows[i - 1]]) < 0:
                turns, turn = turns + 1, i
        if turns == 1 and len(rows) > 3 and hour / 2 < abs(ts[rows[turn]] - ts[rows[turn - 1]]) < hour:
            for i in range(len(rows)):
                second[rows[i]] = (i >= turn) == (direction == 1)
            return True
    return False


@inner_kernel
def _assign_by_path(logs: Logs, before: int, low: int, high: int, after: int, second: Bytes, came_from: Bytes) -> None:
    """Split the fixes between the two passes so that the path is shortest, by dynamic programming.

    Two best splits are kept: one with the latest fix in the first pass, and one with it in the second. The winner is
    used only if its path is much shorter than that with all fixes in one pass.
    """
    # Each is the metres so far, the latest fix of the other pass, and the first fix of the second pass.
    to_first, to_second = (_step_m(logs, before, low), NONE, NONE), (0.0, before, low)
    one_pass_m = _step_m(logs, before, low) + _step_m(logs, high - 1, after)
    for i in range(low + 1, high):
        step_m = _step_m(logs, i - 1, i)
        stay_m = step_m if logs.ts[i] > logs.ts[i - 1] or step_m == 0 else 1e9  # nothing is in two places at once
        one_pass_m += stay_m
        firsts = to_first[0] + stay_m, to_second[0] + _resume_m(logs, to_second[1], i, high)
        seconds = to_first[0] + _resume_m(logs, to_first[1], i, high), to_second[0] + stay_m
        came_from[i, 0], came_from[i, 1] = firsts[1] < firsts[0], seconds[1] <= seconds[0]
        opened = i if to_first[2] == NONE else to_first[2]
        to_first, to_second = (
            (firsts[1], i - 1, to_second[2]) if came_from[i, 0] else (firsts[0], to_first[1], to_first[2]),
            (seconds[1], to_second[1], to_second[2]) if came_from[i, 1] else (seconds[0], i - 1, opened),
        )
    first_m = to_first[0] + _step_m(logs, high - 1, to_first[2]) + _step_m(logs, to_first[1], after)
    second_m = to_second[0] + _step_m(logs, to_second[1], to_second[2]) + _step_m(logs, high - 1, after)
    if 2 * min(first_m if to_first[2] != NONE else np.inf, second_m) < one_pass_m - LEAST_SAVING_M:
        turn = int(second_m <= first_m or to_first[2] == NONE)
        for i in range(high - 1, low - 1, -1):
            second[i], turn = turn, came_from[i, turn]
    else:  # one pass, the one that adjoins more of the log
        wait_before = logs.ts[low] - logs.ts[before] if before != NONE else np.inf
        for i in range(low, high):
            second[i] = after != NONE and logs.ts[after] - logs.ts[high - 1] < wait_before


@inner_kernel
def _resume_m(logs: Logs, latest: int, fix: int, high: int) -> float:
    """The cost of adding a fix to a pass. Opening a pass has a penalty, or it would be a free way to skip a step."""
    if latest == NONE:
        return OPENING_M + 2 * distance_m(logs, fix - 1, min(fix + 1, high - 1))
    return distance_m(logs, latest, fix)


@inner_kernel
def _step_m(logs: Logs, fix: int, other: int) -> float:
    return 0.0 if fix == NONE or other == NONE else distance_m(logs, fix, other)
