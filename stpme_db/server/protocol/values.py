"""The values of parameters in a Bind message, as DuckDB takes them."""

import struct
from typing import Any

from pg_mimic.errors import PgError
from pg_mimic.types import decode_binary_param, decode_text_param

from stpme_db.server.types import PgType


def value_of(data: bytes | None, kind: PgType, binary: bool) -> Any:
    if data is None:
        return None
    try:
        value = decode_binary_param(kind.oid, data) if binary else decode_text_param(kind.oid, data.decode())
        return _for_duckdb(value, kind.name.removeprefix("_"), binary)
    except (ValueError, ArithmeticError, struct.error) as error:
        raise PgError("22P02", f"a parameter is no valid {kind.sql_name}: {error}") from None


def _for_duckdb(value: Any, type_name: str, binary: bool) -> Any:
    if isinstance(value, list):
        return [None if item is None else _for_duckdb(item, type_name, binary) for item in value]
    if type_name == "bytea" and value.startswith("\\x"):
        return bytes.fromhex(value[2:])
    return f"{value}+00" if type_name == "timestamptz" and binary else value
