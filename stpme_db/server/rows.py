"""A query's result as DataRow messages, a batch of rows at a time. DuckDB and Arrow do the formatting."""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pg_mimic.arrays import element_oid_of, format_array_literal
from pg_mimic.types import encode_value_binary

from stpme_db.server.types import BY_OID, PgType

BATCH_ROWS = 2048
BYTES = pa.large_binary()
NOTHING = pa.scalar(b"", BYTES)
HEADER = np.dtype([("tag", "S1"), ("length", ">i4"), ("columns", ">i2")])
DAYS_TO_2000, US_TO_2000 = 10_957, 946_684_800_000_000  # PostgreSQL counts from there

# By type, the SQL that prepares a value for the text format. Arrow writes the numbers that have none.
AS_TEXT = {
    "bool": "left({0}::VARCHAR, 1)",
    "bytea": r"'\x' || lower(hex({0}))",
    "interval": "replace({0}::VARCHAR, 'month', 'mon')",
    "json": "to_json({0})",
    "numeric": r"regexp_replace({0}::VARCHAR, '\.0{{12}}$|(\.\d*?)0*$', '\1')",
    "timestamp": "{0}::TIMESTAMP::VARCHAR",
} | dict.fromkeys(["text", "date", "time", "timestamptz", "uuid"], "{0}::VARCHAR")
AS_BINARY = {name: AS_TEXT[name] for name in ("json", "text")} | {"timestamp": "{0}::TIMESTAMP"}


class Column(NamedTuple):
    name: str
    type: PgType
    duckdb_type: str


def prepared(column: Column, value: str, binary: bool) -> str:
    """The SQL for a value of the column, in the shape that `data_rows` expects."""
    if column.type.category == "A":
        item = prepared(column._replace(type=BY_OID[element_oid_of(column.type.oid)]), "item", binary)
        return f"list_transform({value}, lambda item: {item if binary else f'({item})::VARCHAR'})"
    if column.type.name == "int8" and column.duckdb_type != "BIGINT":
        return f"{value}::BIGINT"
    if column.type.name == "numeric" and not binary and not column.duckdb_type.startswith("DECIMAL(38,12)"):
        return f"{value}::VARCHAR"  # a declared scale shows, zeros and all
    return (AS_BINARY if binary else AS_TEXT).get(column.type.name, "{0}").format(value)


class Rows:
    """What is left of a result."""

    def __init__(self, reader: pa.RecordBatchReader | None) -> None:
        self._batches: Iterator[pa.RecordBatch] = filter(len, reader or ())
        self._rest: pa.RecordBatch | None = None

    def take(self, most: int) -> pa.RecordBatch | None:
        batch = self._rest or next(self._batches, None)
        self._rest = batch.slice(most) if batch and len(batch) > most else None
        return batch.slice(0, most) if self._rest and batch else batch


def data_rows(batch: pa.RecordBatch, columns: list[Column], binary: tuple[bool, ...]) -> pa.Buffer:
    """A DataRow is a header, then each field behind its length, which is -1 for NULL."""
    fields = pa.concat_arrays(
        [
            (_binary if is_binary else _text)(values, column.type).cast(BYTES)
            for values, column, is_binary in zip(batch.columns, columns, binary, strict=True)
        ]
    )
    lengths = pc.binary_length(fields).fill_null(-1).to_numpy()
    fields = pc.binary_join_element_wise(_raw(lengths.astype(">i4")), fields, NOTHING, null_handling="replace")
    headers = np.empty(len(batch), HEADER)
    headers["tag"], headers["columns"] = b"D", len(columns)
    headers["length"] = 6 + 4 * len(columns) + lengths.clip(0).reshape(len(columns), -1).sum(axis=0)
    pieces = pa.concat_arrays([_raw(headers), fields])
    by_row = pieces.take(np.arange(len(pieces)).reshape(-1, len(batch)).T.ravel())
    return by_row.buffers()[2].slice(0, int(headers["length"].sum(dtype=np.int64)) + len(batch))


def _text(values: pa.Array, kind: PgType) -> pa.Array:
    if kind.category == "A":
        arrays = values.to_pylist()
        return pa.array([None if items is None else format_array_literal(kind.oid, items) for items in arrays], BYTES)
    text = values.cast(pa.large_string())
    if kind.name.startswith("float") and pc.is_finite(values).false_count:
        return pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")
    return text


def _binary(values: pa.Array, kind: PgType) -> pa.Array:
    if kind.name in ("text", "json", "bytea"):
        return values
    if kind.name == "date" or kind.name.startswith("timestamp"):
        since_1970 = values.view(pa.int32() if kind.size == 4 else pa.int64()).fill_null(0).to_numpy()
        shifted = since_1970 - (DAYS_TO_2000 if kind.size == 4 else US_TO_2000)
        endless = abs(since_1970) == np.iinfo(since_1970.dtype).max
        numbers = np.where(endless, since_1970 - (since_1970 < 0), shifted).astype(f">i{kind.size}")
    elif kind.name.startswith(("int2", "int4", "int8", "float", "bool")):
        dtype = np.dtype(f"{'f' if kind.name.startswith('float') else 'i'}{kind.size}")
        numbers = values.cast(pa.from_numpy_dtype(dtype)).fill_null(0).to_numpy().astype(dtype.newbyteorder(">"))
    else:
        return pa.array([None if value is None else _packed(value, kind) for value in values.to_pylist()], BYTES)
    return pc.if_else(values.is_valid(), _raw(numbers), None) if values.null_count else _raw(numbers)


def _packed(value: Any, kind: PgType) -> bytes:
    if kind.name == "interval":
        return struct.pack("!qii", value.nanoseconds // 1000, value.days, value.months)
    return encode_value_binary(kind.oid, value)


def _raw(items: NDArray[Any]) -> pa.Array:
    """Each item's bytes."""
    offsets = np.arange(len(items) + 1) * items.itemsize
    return pa.Array.from_buffers(BYTES, len(items), [None, pa.py_buffer(offsets), pa.py_buffer(items.view(np.uint8))])
