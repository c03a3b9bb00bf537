"""Scoring a DataFrame of trajectories. Each executor gets a small DuckDB file with the model, and runs SQL on it."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa
from pyspark import SparkContext, SparkFiles
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema
from sqlglot import exp

from stpme_db import store
from stpme_db.job import Job, sql_text
from stpme_db.methods import method_named
from stpme_db.names import quoted
from stpme_db.pep249 import plain_errors
from stpme_db.registration import register
from stpme_db.spark.partitions import arrow_schema
from stpme_db.udfs.errors import UsageError

Database = str | os.PathLike[str]

TRAINING_RECORDS = {"stpme_sequences", "stpme_synthesized", "stpme_visitors", "stpme_road_trips"}


def predict_destination(trips: DataFrame, database: Database, k: int | None = 5, model: str = "default") -> DataFrame:
    """The other columns, then those of `predict_destination`; `object_id` is used if there is one."""
    return score(trips, database, sql_text("spark/predict_destination"), model, k=k)


def estimate_arrival(trips: DataFrame, database: Database, model: str = "default") -> DataFrame:
    """The other columns, then `arrival`, the value of `estimate_arrival`."""
    return score(trips, database, sql_text("spark/estimate_arrival"), model)


def match_route(trips: DataFrame, database: Database, model: str = "default") -> DataFrame:
    """The other columns, then those of `match_route`."""
    return score(trips, database, sql_text("spark/match_route"), model)


def predict_route(trips: DataFrame, database: Database, model: str = "default") -> DataFrame:
    """The other columns, then those of `predict_route`."""
    return score(trips, database, sql_text("spark/predict_route"), model)


def score(trips: DataFrame, database: Database, sql: str, model: str = "default", **parameters: Any) -> DataFrame:
    """Run a query on each batch of a DataFrame, which it finds as the table `batch`. `$model` is the model's name."""
    file = _ship(trips.sparkSession.sparkContext, Path(database), model)
    if "model" in duckdb.extract_statements(sql)[-1].named_parameters:
        parameters["model"] = model

    def answer(batch: pa.Table) -> pa.Table:
        con = _opened(SparkFiles.get(file))
        con.register("batch", batch)
        with plain_errors():
            return con.sql(sql, params=parameters).to_arrow_table()

    # A row of NULLs gives the result's columns, and brings up a mistake in the call here and not on an executor.
    given = arrow_schema(trips.schema)
    nulls = pa.table({field.name: pa.nulls(1, field.type) for field in given})
    schema = from_arrow_schema(answer(nulls).schema, prefer_timestamp_ntz=True)
    wanted = arrow_schema(schema)

    def answer_all(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from answer(pa.table(batch)).cast(wanted).to_batches()

    return trips.mapInArrow(answer_all, schema)


def _ship(spark: SparkContext, database: Path, model: str) -> str:
    """Send the executors the tables that predicting reads, once for each version, and return the file's name."""
    with duckdb.connect(config={"python_enable_replacements": False}) as con:
        con.execute(f"ATTACH {_text(database)} AS stored (READ_ONLY)")
        with Job(con, "stored") as job:
            headers = [header for header in store.headers_of(job) if header.model == model]
            if not headers:
                raise UsageError(f"no model named {model!r} in {database}; make it with train_model")
            file = Path(_folder().name, f"stpme_{'_'.join(str(header.version) for header in headers)}.duckdb")
            if not file.exists():
                methods = [method_named(header.method) for header in headers if header.part == "destinations"]
                unread = TRAINING_RECORDS.difference(*(method.reads_records for method in methods))
                job.con.execute(f"ATTACH {_text(file)} AS shipped")
                for table in {table for part in store.PARTS for table in store.tables_of(job, part)} | {"stpme_models"}:
                    copy = f"CREATE TABLE {quoted('shipped', table)} AS FROM {quoted(table)} WHERE model = ? AND ?"
                    job.con.execute(copy, [model, table not in unread])
    if not any(added.endswith(file.name) for added in spark.listFiles):
        spark.addFile(str(file))
    return file.name


def _text(path: Path) -> str:

    return exp.Literal.string(str(path)).sql("duckdb")


@cache
def _folder() -> TemporaryDirectory[str]:
    """Spark reads a file that was added whenever an executor joins, so it stays until the process ends."""
    return TemporaryDirectory()


@cache
def _opened(file: str) -> duckdb.DuckDBPyConnection:
    con = duckdb.connect(file, read_only=True, config={"threads": 1})
    register(con)
    return con
