"""Running steps on each partition of a DataFrame, in a DuckDB of the task's own."""

from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from stpme_db.engine.job import Job, new_table
from stpme_db.engine.steps import Table
from stpme_db.extension.registration import register
from stpme_db.training_trips import Gathering

TASK_MEMORY = "1GB"  # past which DuckDB spills
BATCH_ROWS = 20_000


def arrow_schema(schema: StructType) -> pa.Schema:
    return to_arrow_schema(schema, timezone="UTC")


def run_on_partition(batches: Iterable[pa.RecordBatch], work: Gathering) -> Iterator[pa.RecordBatch]:
    """The rows of the table that `work` makes from one partition."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    with TemporaryDirectory() as spill:
        settings = {"threads": 1, "memory_limit": TASK_MEMORY, "temp_directory": spill}
        with duckdb.connect(config=settings) as con:  # type: ignore[arg-type]
            register(con)
            with Job(con, "memory") as job:
                rows = job.view_of(pa.RecordBatchReader.from_batches(first.schema, chain([first], batches)))
                yield from job.con.table(work(job, rows).name).to_arrow_reader(BATCH_ROWS)


def pool(frame: DataFrame, work: Gathering, job: Job) -> Table:
    """Do `work` on every partition, and pool the rows in a table of the job, one partition at a time."""

    def as_bytes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Spark passes bytes on quickly, and needs no schema for them."""
        for batch in run_on_partition(batches, work):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
                stream.write_batch(batch)
            yield pa.record_batch({"rows": [sink.getvalue().to_pybytes()]})

    results = frame.mapInArrow(as_bytes, "rows BINARY").persist(StorageLevel.DISK_ONLY)
    try:
        results.count()  # works on all partitions at once, where the iterator alone would take them in turn
        pooled = new_table("pooled")
        for (rows,) in results.toLocalIterator():
            job.append(pooled, pa.ipc.open_stream(rows).read_all())
        return pooled
    finally:
        results.unpersist()
