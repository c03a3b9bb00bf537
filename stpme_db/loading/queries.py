"""What loading needs of a job besides `run`: Arrow tables in turn, lazy queries, and progress within a query."""

import glob
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pyarrow as pa

from stpme_db.engine.job import Job, sql_text


class Slot:
    """A name for one Arrow table after another. Were each registered, the transaction would keep them all alive."""

    def __init__(self, job: Job, name: str) -> None:
        self._job, self._name = job, name
        self._table: pa.Table | None = None

    def fill(self, table: pa.Table) -> None:
        is_first, self._table = self._table is None, table
        if is_first:
            self._job.con.register(self._name, self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        assert self._table is not None
        return self._table.__arrow_c_stream__(requested_schema)


def query(job: Job, name: str, **values: Any) -> duckdb.DuckDBPyRelation:
    """A query that is not run yet, as one with parameters would be. It gets the values from `getvariable`."""
    if "files" in values:
        values["files"] = [glob.escape(file) for file in values["files"]]
    for key, value in values.items():
        job.con.execute(f"SET VARIABLE {key} = ?", [value])
    return job.con.sql(sql_text(name))


@contextmanager
def reporting(job: Job, doing: str, done: int, now: int, total: int) -> Iterator[None]:
    """Report how far the job's queries are, while they do `now` more of a `total`."""
    ended = threading.Event()

    def watch() -> None:
        share = 0.0
        while not ended.wait(0.2):
            share = max(share, job.con.query_progress() / 100)
            job.report(doing, (done + now * share) / total)

    job.con.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
