"""Keys for objects and trips. They are stored with models, so unlike DuckDB's hash they must never change."""

import numpy as np

from stpme_db.udfs.jit import Bytes, Ints, kernel
from stpme_db.udfs.trajectories import Trajectories

NO_OBJECT = 0


@kernel
def mix(state: int, value: int) -> int:
    """Fold a value into a hash, through SplitMix64's finaliser. The result is never negative."""
    bits = (np.uint64(state) ^ np.uint64(value)) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def object_key(text: Bytes) -> int:
    """The key of an `object_id` written as UTF-8 text; NO_OBJECT for no text."""
    key = NO_OBJECT
    for byte in text:
        key = mix(key, np.int64(byte))  # type: ignore[arg-type]
    return key


@kernel
def object_keys(offsets: Ints, texts: Bytes, keys: Ints) -> None:
    for i in range(len(keys)):
        keys[i] = object_key(texts[offsets[i] : offsets[i + 1]])


@kernel
def fingerprint_trips(trajectories: Trajectories, fingerprints: Ints) -> None:
    """A hash of each trajectory's times and positions, the positions to about a centimetre."""
    offsets, ts, lon, lat = trajectories
    for trip in range(len(fingerprints)):
        state = 0
        for i in range(offsets[trip], offsets[trip + 1]):
            position = np.int64(round(lon[i] * 1e7) * 2**31 + round(lat[i] * 1e7))
            state = mix(mix(state, ts[i]), position)  # type: ignore[arg-type]
        fingerprints[trip] = state
