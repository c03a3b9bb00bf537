"""A hash of values of any type, for keys that are stored. It depends on no version of DuckDB and on no time zone."""

import numpy as np
import pyarrow as pa

from stpme_db.udfs.arrow_in import read_floats, read_lists
from stpme_db.udfs.hashing import fold_bytes, fold_values, mix_into
from stpme_db.udfs.jit import Ints, read_only

NULL_KEY = 0x4E554C4C


def digests(columns: list[pa.Array]) -> Ints:
    """One for each row of some columns. It is never negative."""
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        mix_into(keys, _keys(column))
    return keys


def _keys(column: pa.Array) -> Ints:
    if column.null_count == len(column):
        return read_only(np.full(len(column), NULL_KEY))
    keys = _keys_of_values(column)
    if column.null_count:
        keys = np.where(column.is_null().to_numpy(zero_copy_only=False), NULL_KEY, keys)
    return read_only(keys)


def _keys_of_values(column: pa.Array) -> Ints:
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return _keys(column.storage)
    if pa.types.is_dictionary(kind):
        return _keys(column.dictionary_decode())
    if pa.types.is_struct(kind):
        return digests(column.flatten())
    if pa.types.is_map(kind):
        return _keys(column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field]))))
    if pa.types.is_union(kind) or pa.types.is_interval(kind):
        return _keys(pa.array(map(str, column.to_pylist())))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return read_floats(column).view(np.int64)
    if pa.types.is_temporal(kind):
        return _keys(column.view(pa.int64() if kind.bit_width == 64 else pa.int32()))
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column.cast(pa.int64(), safe=False).fill_null(0).to_numpy()
    keys = np.empty(len(column), np.int64)
    if pa.types.is_nested(kind):
        offsets, items = read_lists(column)
        fold_values(read_only(offsets), _keys(items), keys)
    else:
        texts = column.cast(pa.large_binary())
        _, starts, data = texts.buffers()
        offsets = np.frombuffer(starts, np.int64)[texts.offset :]
        fold_bytes(read_only(offsets), read_only(np.frombuffer(data, np.uint8)), keys)
    return keys
