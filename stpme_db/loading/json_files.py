"""JSON lines, JSON arrays and GeoJSON. Every value is read as text, so that no type is guessed from the first rows."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import ConstantExpression, DuckDBPyRelation, Expression, FunctionExpression, InvalidInputException

from stpme_db.job import Job
from stpme_db.loading.columns import NAMES, candidates, words_of
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.sheets import FILE, TRAJ_NAMES, Sheet, column, with_fixes_unnested
from stpme_db.udfs.errors import UsageError

HEAD_BYTES = 1 << 20
SAMPLE_RECORDS = 2000
LARGEST_LINE_BYTES, LARGEST_DOCUMENT_BYTES = 16 << 20, 1 << 30


class Field(NamedTuple):
    path: str
    nests: bool  # whether it is a list of objects


def json_sheets(job: Job, files: list[str], _options: LoadOptions) -> Iterator[Sheet]:
    alike = defaultdict(list)
    for file in files:
        with pa.input_stream(file) as stream:
            head = stream.read(HEAD_BYTES).decode(errors="replace")
        keys = frozenset(re.findall(r'"([^"]*)"\s*:', head[:10_000]))
        known = frozenset(key for key in keys if any(candidates(role, [key]) for role in NAMES))
        if keys:
            alike[re.search(r"(?m)^\W?\{.*\}\s*\n\{", head) is not None, known].append(file)
        elif head.strip("[] \r\n"):
            raise UsageError(f"{file} holds no JSON objects")
    for (by_line, _), group in alike.items():
        try:
            sheet = _sheet(job, group, by_line)
        except InvalidInputException as error:
            raise UsageError(str(error).removeprefix("Invalid Input Error: ").splitlines()[0]) from None
        if sheet.columns:
            yield with_fixes_unnested(sheet)


def _sheet(job: Job, files: list[str], by_line: bool) -> Sheet:
    """A record with no position may wrap the real ones, as GeoJSON does its features, and lends them its ids."""
    largest = LARGEST_LINE_BYTES if by_line else LARGEST_DOCUMENT_BYTES
    rows = query(job, "trips/sheets/json_rows", files=files, by_line=by_line, largest=largest)
    fields, columns = _fields(rows), dict[str, Expression]()
    wrappers = [name for name, field in fields.items() if field.nests and words_of(name) not in TRAJ_NAMES]
    if "features" in fields or (wrappers and not any(candidates(role, list(fields)) for role in ("lon", "geometry"))):
        wrapper = "features" if "features" in fields else wrappers[0]
        lent = (
            [] if wrapper == "features" else candidates("object_id", list(fields)) + candidates("trip_id", list(fields))
        )
        rows, columns = _extracted(rows, {name: fields[name] for name in lent}, "outer")
        items = FunctionExpression("json_extract", column("json"), ConstantExpression(fields[wrapper].path + "[*]"))
        rows = rows.select(column(FILE), column("outer"), FunctionExpression("unnest", items).alias("json"))
        fields = _fields(rows)
    rows, own = _extracted(rows, fields, "inner")
    return Sheet(files, rows, columns | own, broken=column("json").isnull())


def _fields(rows: DuckDBPyRelation) -> dict[str, Field]:
    """Those of the first records. A feature's own id counts only if it does more than number the features."""
    found: dict[str, Field] = {}

    def visit(value: Any, keys: tuple[str, ...]) -> None:
        if isinstance(value, dict) and keys[-1:] != ("geometry",):
            for key, field in value.items():
                visit(field, (*keys, key))
        elif keys and value is not None:
            name = ".".join(keys).removeprefix("properties.")
            nests = isinstance(value, list) and any(isinstance(item, dict) for item in value[:1])
            path = "$" + "".join(f".{json.dumps(key, ensure_ascii=False)}" for key in keys)
            if nests or name not in found or keys[0] == "properties":
                found[name] = Field(path, nests)

    texts = rows.select(FunctionExpression("stpme_json_sample", column("json"))).limit(SAMPLE_RECORDS).fetchall()
    records = [json.loads(text) for (text,) in texts if text]
    ids = [str(record["id"]) for record in records if isinstance(record, dict) and {"id", "geometry"} <= record.keys()]
    for record in records:
        visit(record, ())
    if ids and len(ids) == len(set(ids)) and found.get("id") == Field('$."id"', False):
        del found["id"]
    return found


def _extracted(
    rows: DuckDBPyRelation, fields: dict[str, Field], name: str
) -> tuple[DuckDBPyRelation, dict[str, Expression]]:
    """The rows with a list of the fields' values beside them, which parses each record once, and each value."""
    paths = FunctionExpression("list_value", *(ConstantExpression(field.path) for field in fields.values()))
    values = FunctionExpression("json_extract_string", column("json"), paths) if fields else ConstantExpression(None)
    items = [FunctionExpression("list_extract", column(name), ConstantExpression(i + 1)) for i in range(len(fields))]
    return rows.select(*map(column, rows.columns), values.alias(name)), dict(zip(fields, items, strict=True))
