"""Batches of trajectories as flat arrays, and the cleaning that every function starts with."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.clock import DAY, SECOND, Clock, utc_time
from stpme_db.udfs.errors import MOST_FIXES, Problem
from stpme_db.udfs.geo import distance_m
from stpme_db.udfs.jit import Bytes, Floats, Ints, inner_kernel, kernel, read_only
from stpme_db.udfs.ordered import sort_pairs
from stpme_db.udfs.region import in_region

NO_TIME = np.iinfo(np.int64).min
EARLIEST, LATEST = -700_000 * DAY, 2_900_000 * DAY  # within the years 1 to 9999; DuckDB's infinities are not

STRAY_DEGREES = 0.1  # a shorter step is never checked for a stray: a fix far off the path
STRAY_SPEED_MPS = 400.0
STRAY_DETOUR = 20.0


class Trajectories(NamedTuple):
    """Trajectory i is the fixes `offsets[i]` to `offsets[i + 1]` (Eq. 1)."""

    offsets: Ints
    ts: Ints
    lon: Floats
    lat: Floats


def first_fixes(trips: Trajectories, chosen: Ints, sizes: Ints) -> Trajectories:
    """A copy of the first so many fixes of each chosen trajectory."""
    offsets = np.append(0, np.cumsum(sizes))
    fixes = np.arange(offsets[-1]) + np.repeat(trips.offsets[chosen] - offsets[:-1], sizes)
    return Trajectories(offsets, trips.ts[fixes], trips.lon[fixes], trips.lat[fixes])


class Cleaned(NamedTuple):
    """The trajectories that can be answered: each has a fix or more, all valid and in strict time order.

    Their arrays are read-only, and are those given where these need no cleaning.
    """

    trajectories: Trajectories
    sources: Ints | slice  # picks their fixes from those given
    problems: Bytes  # for each trajectory given, a Problem


class Scratch(NamedTuple):
    """The memory that cleaning writes to."""

    kept: Trajectories
    sources: Ints  # for each kept fix, its place among those given
    problems: Bytes  # for each trajectory given, a Problem


def empty_scratch(given: Trajectories) -> Scratch:
    """Allocate the scratch arrays. Clean input never writes to them, and untouched memory costs almost nothing."""
    rows, fixes = len(given.offsets) - 1, len(given.ts)
    kept = Trajectories(np.empty(rows + 1, np.int64), np.empty(fixes, np.int64), np.empty(fixes), np.empty(fixes))
    return Scratch(kept, np.empty(fixes, np.int64), np.empty(rows, np.uint8))


def clean(given: Trajectories, region: Ints) -> Cleaned:
    """Skip unusable fixes, put the rest in time order, and set aside what cannot be answered.

    Unusable are: an invalid time or position, (0, 0), all but one of the fixes that share a time, and a stray.
    """
    if all_clean(given, region):
        return Cleaned(given, slice(None), np.zeros(len(given.offsets) - 1, np.uint8))
    kept, sources, problems = scratch = empty_scratch(given)
    rows = clean_into(given, region, scratch)
    end = kept.offsets[rows]
    columns = kept.offsets[: rows + 1], kept.ts[:end], kept.lon[:end], kept.lat[:end]
    return Cleaned(Trajectories(*map(read_only, columns)), sources[:end], problems)


def from_wall_clock(given: Trajectories, clock: Clock) -> Trajectories:
    """The same fixes, with times that were written in local time moved to UTC."""
    ts = np.empty_like(given.ts)
    to_utc(clock, given.ts, ts)
    return given._replace(ts=read_only(ts))


@kernel
def to_utc(clock: Clock, local: Ints, ts: Ints) -> None:
    for i in range(len(local)):
        ts[i] = utc_time(clock, local[i]) if EARLIEST < local[i] < LATEST else local[i]


@inner_kernel
def _is_valid(ts: int, lon: float, lat: float) -> bool:
    return (ts > EARLIEST) & (ts < LATEST) & (abs(lon) <= 180) & (abs(lat) <= 90) & ((lon != 0) | (lat != 0))


@inner_kernel
def _is_long(east: float, north: float) -> bool:
    """Whether a step, in degrees, could be to a stray."""
    return (abs(east) > STRAY_DEGREES) | (abs(north) > STRAY_DEGREES)


@kernel
def all_clean(given: Trajectories, region: Ints) -> bool:
    offsets, ts, lon, lat = given
    for row in range(len(offsets) - 1):
        first, last = offsets[row], offsets[row + 1] - 1
        if not (0 <= last - first < MOST_FIXES and in_region(region, lon[last], lat[last])):
            return False
        is_clean = _is_valid(ts[last], lon[last], lat[last])
        for i in range(first, last):
            is_clean &= _is_valid(ts[i], lon[i], lat[i]) & (ts[i] < ts[i + 1])
            is_clean &= not _is_long(lon[i + 1] - lon[i], lat[i + 1] - lat[i])
        if not is_clean:
            return False
    return True


@kernel
def clean_into(given: Trajectories, region: Ints, scratch: Scratch) -> int:
    """Fill the scratch, and return how many trajectories it keeps. `given.ts` may be the scratch's own array."""
    kept, sources, problems = scratch
    rows = kept.offsets[0] = 0
    for row in range(len(problems)):
        first, stop, start = given.offsets[row], given.offsets[row + 1], kept.offsets[rows]
        if stop - first > MOST_FIXES:
            problems[row] = Problem.TOO_LONG
            continue
        end = _list_usable(given, first, stop, kept.ts, sources, start)
        end = _copy_in_order(given, kept, sources, start, end)
        if end > start and in_region(region, kept.lon[end - 1], kept.lat[end - 1]):
            rows += 1
            kept.offsets[rows], problems[row] = end, 0
        elif first == stop:
            problems[row] = Problem.EMPTY
        elif _looks_swapped(region, given.lon[stop - 1], given.lat[stop - 1]):
            problems[row] = Problem.SWAPPED
        else:
            problems[row] = Problem.FAR if end > start else Problem.NO_USABLE_FIX
    return rows


@inner_kernel
def _looks_swapped(region: Ints, lon: float, lat: float) -> bool:
    return in_region(region, lat, lon) and not in_region(region, lon, lat)


@inner_kernel
def _list_usable(given: Trajectories, first: int, stop: int, ts: Ints, sources: Ints, start: int) -> int:
    """Write the times and places of the valid fixes from `start` on, in time order, and return their end."""
    end, ordered = start, True
    for i in range(first, stop):
        if _is_valid(given.ts[i], given.lon[i], given.lat[i]):
            ordered = ordered and (end == start or ts[end - 1] <= given.ts[i])
            ts[end], sources[end] = given.ts[i], i
            end += 1
    if not ordered:
        sort_pairs(ts[start:end], sources[start:end])
    return end


@inner_kernel
def _copy_in_order(given: Trajectories, kept: Trajectories, sources: Ints, start: int, stop: int) -> int:
    """Copy the listed fixes. Of those that share a time the westernmost stays, whatever their order."""
    end, jumps = start, False
    for i in range(start, stop):
        ts, lon, lat = kept.ts[i], given.lon[sources[i]], given.lat[sources[i]]
        if end > start:
            jumps |= _is_long(lon - kept.lon[end - 1], lat - kept.lat[end - 1])
            if ts == kept.ts[end - 1]:
                if lon > kept.lon[end - 1] or (lon == kept.lon[end - 1] and lat >= kept.lat[end - 1]):
                    continue
                end -= 1
        kept.ts[end], kept.lon[end], kept.lat[end], sources[end] = ts, lon, lat, sources[i]
        end += 1
    return _drop_strays(kept, sources, start, end) if jumps and end - start > 2 else end


@inner_kernel
def _drop_strays(fixes: Trajectories, sources: Ints, start: int, stop: int) -> int:
    """Drop each fix that is far off the path of its two nearest fixes, at a speed that no vehicle reaches."""
    end = start
    for i in range(start, stop):
        near = end - 1 if end > start else i + 1
        other = end - 2 if i == stop - 1 else (i + 1 if end > start else i + 2)
        if not (start <= min(near, other) and max(near, other) < stop and _is_stray(fixes, i, near, other)):
            fixes.ts[end], fixes.lon[end], fixes.lat[end] = fixes.ts[i], fixes.lon[i], fixes.lat[i]
            sources[end] = sources[i]
            end += 1
    return end


@inner_kernel
def _is_stray(fixes: Trajectories, fix: int, near: int, other: int) -> bool:
    lon, lat = fixes.lon, fixes.lat
    away_m = distance_m(lon[near], lat[near], lon[fix], lat[fix])
    return (
        _is_long(lon[fix] - lon[near], lat[fix] - lat[near])
        and away_m > STRAY_SPEED_MPS * abs(fixes.ts[fix] - fixes.ts[near]) / SECOND
        and away_m > STRAY_DETOUR * distance_m(lon[near], lat[near], lon[other], lat[other])
    )
