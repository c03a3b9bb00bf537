"""A query's result as DataRow messages, a batch of rows at a time. DuckDB and Arrow do the formatting."""

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pg_mimic.arrays import format_array_literal
from pg_mimic.types import encode_value_binary

from stpme_db.server.types import PgType

BYTES = pa.large_binary()
NOTHING = pa.scalar(b"", BYTES)
HEADER = np.dtype([("tag", "S1"), ("length", ">i4"), ("columns", ">i2")])
NUMBERS = {"int2": "i2", "int4": "i4", "int8": "i8", "float4": "f4", "float8": "f8"}
BINARY_NUMBERS = NUMBERS | {"bool": "?", "date": "i4", "timestamp": "i8", "timestamptz": "i8"}

# By type, the SQL that prepares a value for each format. In binary, PostgreSQL counts time from the year 2000.
AS_TEXT = dict.fromkeys(["text", "date", "time", "timestamptz", "uuid"], "{0}::VARCHAR") | {
    "bool": "left({0}::VARCHAR, 1)",
    "bytea": r"'\x' || lower(hex({0}))",
    "interval": "replace({0}::VARCHAR, 'month', 'mon')",
    "json": "to_json({0})",
    "numeric": r"regexp_replace({0}::VARCHAR, '\.0{{12}}$|(\.\d*?)0*$', '\1')",
    "timestamp": "{0}::TIMESTAMP::VARCHAR",
}
MICROSECONDS = (
    "CASE {0} WHEN 'infinity' THEN 9223372036854775807 WHEN '-infinity' THEN -9223372036854775808 "
    "ELSE epoch_us({0}) - 946684800000000 END"
)
AS_BINARY = {name: AS_TEXT[name] for name in ("json", "text")} | {
    "date": "CASE {0} WHEN 'infinity' THEN 2147483647 WHEN '-infinity' THEN -2147483648 ELSE {0} - DATE '2000-1-1' END",
    "interval": "[(60 * hour({0}) + minute({0})) * 60000000 + microsecond({0}), day({0}), 12 * year({0}) + month({0})]",
    "timestamp": MICROSECONDS,
    "timestamptz": MICROSECONDS,
}


class Column(NamedTuple):
    name: str
    type: PgType
    duckdb_type: str


def prepared(column: Column, value: str, binary: bool) -> str:
    """The SQL for a value of the column, in the shape that `data_rows` expects."""
    if column.type.category == "A":
        item = prepared(column._replace(type=column.type.item()), "item", binary)
        return f"list_transform({value}, lambda item: {item if binary else f'({item})::VARCHAR'})"
    if column.duckdb_type == "HUGEINT":
        return f"{value}::BIGINT"
    if column.type.name == "numeric" and not binary and not column.duckdb_type.startswith("DECIMAL(38,12)"):
        return f"{value}::VARCHAR"  # a declared scale shows, zeros and all
    if column.duckdb_type == "VARCHAR":
        return value
    return (AS_BINARY if binary else AS_TEXT).get(column.type.name, "{0}").format(value)


def data_rows(rows: list[tuple[Any, ...]], columns: list[Column], binary: tuple[bool, ...]) -> pa.Buffer:
    """A DataRow is a header, then each field behind its length, which is -1 for NULL."""
    by_column = zip(zip(*rows, strict=True), columns, binary, strict=True)
    fields = pa.concat_arrays([(_binary if how else _text)(values, column.type) for values, column, how in by_column])
    lengths = pc.binary_length(fields).fill_null(-1).to_numpy()
    fields = pc.binary_join_element_wise(_raw(lengths.astype(">i4")), fields, NOTHING, null_handling="replace")
    headers = np.empty(len(rows), HEADER)
    headers["tag"], headers["columns"] = b"D", len(columns)
    headers["length"] = 6 + 4 * len(columns) + lengths.clip(0).reshape(len(columns), -1).sum(axis=0)
    pieces = pa.concat_arrays([_raw(headers), fields])
    by_row = pieces.take(np.arange(len(pieces)).reshape(-1, len(rows)).T.ravel())
    return by_row.buffers()[2].slice(0, int(headers["length"].sum(dtype=np.int64)) + len(rows))


def _text(values: Sequence[Any], kind: PgType) -> pa.Array:
    if kind.category == "A":
        values = [None if items is None else format_array_literal(kind.oid, items) for items in values]
    if kind.name not in NUMBERS:
        return pa.array(values, BYTES)
    numbers = pa.array(values, pa.from_numpy_dtype(NUMBERS[kind.name]))
    text = numbers.cast(pa.large_string())
    if kind.name.startswith("float") and pc.is_finite(numbers).false_count:
        text = pc.replace_substring(pc.replace_substring(text, "inf", "Infinity"), "nan", "NaN")
    return text.view(BYTES)


def _binary(values: Sequence[Any], kind: PgType) -> pa.Array:
    if dtype := BINARY_NUMBERS.get(kind.name):
        numbers = pa.array(values, pa.from_numpy_dtype(dtype))
        raw = _raw(np.asarray(numbers.fill_null(pa.scalar(0).cast(numbers.type)), f">{dtype}"))
        return pc.if_else(numbers.is_valid(), raw, None) if numbers.null_count else raw
    if kind.category == "A":
        items = iter(_binary([item for array in values for item in array or ()], kind.item()).to_pylist())
        values = [None if array is None else _array([next(items) for _ in array], kind.item()) for array in values]
    elif kind.name == "interval":
        values = [None if parts[0] is None else struct.pack("!qii", *parts) for parts in values]
    elif kind.name not in ("text", "json", "bytea"):
        values = [None if value is None else encode_value_binary(kind.oid, value) for value in values]
    return pa.array(values, BYTES)


def _array(items: list[bytes | None], kind: PgType) -> bytes:
    head = (
        struct.pack("!5i", 1, None in items, kind.oid, len(items), 1) if items else struct.pack("!3i", 0, 0, kind.oid)
    )
    return head + b"".join(b"\xff" * 4 if item is None else len(item).to_bytes(4) + item for item in items)


def _raw(items: NDArray[Any]) -> pa.Array:
    """Each item's bytes."""
    offsets = np.arange(len(items) + 1) * items.itemsize
    return pa.Array.from_buffers(BYTES, len(items), [None, pa.py_buffer(offsets), pa.py_buffer(items.view(np.uint8))])
