"""Each CALL as a Python function of the same name and options, on either kind of connection."""

import os
from typing import Any

import duckdb

from stpme_db.api.dbapi import Connection
from stpme_db.api.pep249 import plain_errors
from stpme_db.engine.job import Job, current_database
from stpme_db.engine.names import quoted
from stpme_db.engine.store import source_of
from stpme_db.extension.calls import require_known
from stpme_db.extension.catalog import PROCEDURES
from stpme_db.extension.registration import session_of, underlying

AnyConnection = Connection | duckdb.DuckDBPyConnection
Row = dict[str, Any]

FRAME = "stpme_frame"


def load_trips(con: AnyConnection, source: object, **options: Any) -> list[Row]:
    """Add trips from files, a table or a data frame of fixes, and return what became of the fixes."""
    if hasattr(source, "reset_index"):  # DuckDB cannot see the index of a pandas frame, nor GeoPandas' geometries
        source = _with_index(source)
        source = source.to_wkb() if hasattr(source, "to_wkb") else source
    return _rows(call(con, "load_trips", source, **options))


def train_model(con: AnyConnection, source: object = "trips", **options: Any) -> Row:
    """Train on a table, a view or a data frame of trips, and return the summary."""
    return _rows(call(con, "train_model", source, **options))[0]


def evaluate_model(con: AnyConnection, source: object = None, **options: Any) -> list[Row]:
    """Score a model on finished trips, and return a row for each share completed or each group, then one for all."""
    return _rows(call(con, "evaluate_model", or_usual(con, source, options), **options))


def update_model(con: AnyConnection, source: object = None, **options: Any) -> list[Row]:
    """Add newer trips to a model, and return a summary for each of its parts."""
    return _rows(call(con, "update_model", or_usual(con, source, options), **options))


def load_roads(con: AnyConnection, source: object, **options: Any) -> Row:
    """Store a road network from OpenStreetMap files, or a table or a data frame of edges, and return the summary."""
    return _rows(call(con, "load_roads", source, **options))[0]


def train_road_model(con: AnyConnection, source: object = "trips", **options: Any) -> Row:
    """Learn turn probabilities and speeds from a table, a view or a data frame of trips, and return the summary."""
    return _rows(call(con, "train_road_model", source, **options))[0]


def forget_object(con: AnyConnection, object_id: object, **options: Any) -> list[Row]:
    """Remove an object's data, retrain the models that learnt from it, and return what changed."""
    return _rows(call(con, "forget_object", object_id, **options))


def drop_model(con: AnyConnection, name: str = "default") -> list[Row]:
    """Remove a model, and return the parts removed."""
    return _rows(call(con, "drop_model", name))


def call(con: AnyConnection, procedure: str, subject: object, /, **options: Any) -> duckdb.DuckDBPyRelation:
    """Run `CALL procedure(subject, option := …)`, where the subject may also be a path or a data frame."""
    con = duckdb_of(con)
    require_known(procedure, PROCEDURES[procedure].options, options)
    is_frame = hasattr(subject, "__arrow_c_stream__") or hasattr(type(subject), "columns")
    if is_frame:
        con.register(FRAME, subject)
    arguments = ", ".join(["?", *(f"{quoted(option)} := ?" for option in options)])
    try:
        with plain_errors():
            values = [FRAME if is_frame else _as_text(subject), *options.values()]
            return con.sql(f"CALL {quoted(procedure)}({arguments})", params=values)
    finally:
        if is_frame:
            con.unregister(FRAME)


def or_usual(con: AnyConnection, source: object, options: dict[str, Any]) -> object:
    """The source given, or else the table that the model was trained on, or else trips."""
    if source is not None:
        return source
    con = duckdb_of(con)
    with Job(con, current_database(con)) as job:
        return source_of(job, options.get("model", "default")) or "trips"


def duckdb_of(con: AnyConnection) -> duckdb.DuckDBPyConnection:
    """The DuckDB connection, registered and ready for a query."""
    con = underlying(con)
    session_of(con)
    con.abort()  # of a half-read result, as `execute` would
    return con


def _with_index(frame: Any) -> Any:
    """The frame with the levels of its index as columns, where they are named or hold times."""
    if frame.index.dtype.kind == "M" and frame.index.name is None:
        frame = frame.rename_axis("ts")
    return frame.reset_index([name for name in frame.index.names if name is not None and name not in frame.columns])


def _as_text(subject: object) -> object:
    """A Path as text that no one could take for a table's name."""
    if isinstance(subject, list | tuple):
        return [_as_text(item) for item in subject]
    return os.path.join(os.curdir, subject) if isinstance(subject, os.PathLike) else subject  # noqa: PTH118


def _rows(result: duckdb.DuckDBPyRelation) -> list[Row]:
    return [dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]
