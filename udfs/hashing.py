"""Keys for objects, trips and other values. They are stored, so unlike DuckDB's hash they must never change."""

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


@kernel
def fold_values(offsets: Ints, values: Ints, keys: Ints) -> None:
    """A hash of each run of values, which depends on their order."""
    for i in range(len(keys)):
        key = offsets[i + 1] - offsets[i]
        for at in range(offsets[i], offsets[i + 1]):
            key = mix(key, values[at])
        keys[i] = key


@kernel
def fold_bytes(offsets: Ints, data: Bytes, keys: Ints) -> None:
    """The same for runs of bytes. Mixing in seven at a time makes it quick on long texts."""
    for i in range(len(keys)):
        key, end = offsets[i + 1] - offsets[i], offsets[i + 1]
        for start in range(offsets[i], end, 7):
            word = 0
            for at in range(start, min(start + 7, end)):
                word = word << 8 | np.int64(data[at])  # type: ignore[assignment]
            key = mix(key, word)
        keys[i] = key


@kernel
def mix_into(keys: Ints, values: Ints) -> None:
    for i in range(len(keys)):
        keys[i] = mix(keys[i], values[i])


def number_key(number: float) -> int:
    """An unsigned hash of a number's bits. It equals DuckDB 2.0's `hash` of a DOUBLE, which format 1 stored."""
    bits = int(np.float64(number).view(np.uint64))
    for _ in range(2):
        bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93 % 2**64
    return bits ^ bits >> 32
