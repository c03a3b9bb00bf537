"""A batch of trajectories, as the road model takes them."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Bools, Floats, Ints, read_only


class Tracks(NamedTuple):
    """Clean trajectories. `heading_deg` and `speed_mps` are NaN where unknown, or empty if all are."""

    offsets: Ints
    ts: Ints
    lon: Floats
    lat: Floats
    heading_deg: Floats
    speed_mps: Floats


def last_fixes(tracks: Tracks) -> Ints:
    return tracks.offsets[1:] - 1


def last_ts(tracks: Tracks) -> Ints:
    return tracks.ts[last_fixes(tracks)]


def is_setting_out(tracks: Tracks) -> Bools:
    return np.diff(tracks.offsets) == 1


def some_trips(tracks: Tracks, first: int, end: int) -> Tracks:
    return tracks._replace(offsets=tracks.offsets[first : end + 1])


def cut(tracks: Tracks, first: Ints, last: Ints, but: Ints | None = None) -> Tracks:
    """The fixes from `first` to `last` of some trips, leaving out each trip's fix `but` if that is given."""
    sizes = last - first + 1
    fixes = np.arange(sizes.sum()) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
    if but is not None:
        fixes, sizes = fixes[fixes != np.repeat(but, sizes)], sizes - 1
    columns = [np.append(0, np.cumsum(sizes)), *(field[fixes] if len(field) else field for field in tracks[1:])]
    return Tracks(*map(read_only, columns))
