"""Running files of sql/ on each partition of a DataFrame, in a DuckDB of the task's own."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from stpme_db.engine.job import Job
from stpme_db.extension.registration import register

Work = Callable[[Job], object]

TASK_MEMORY = "1GB"  # past which DuckDB spills
BATCH_ROWS = 20_000


def arrow_schema(schema: StructType) -> pa.Schema:
    return to_arrow_schema(schema, timezone="UTC")


def run_on_partition(batches: Iterable[pa.RecordBatch], given: str, work: Work, made: str) -> Iterator[pa.RecordBatch]:
    """Show a partition to `work` as the table `given`, and return the rows of the table that it has `made`."""
    batches = iter(batches)
    if (first := next(batches, None)) is None:
        return
    with TemporaryDirectory() as spill:
        settings = {"threads": 1, "memory_limit": TASK_MEMORY, "temp_directory": spill}
        with duckdb.connect(config=settings) as con:  # type: ignore[arg-type]
            register(con)
            with Job(con, "memory") as job:
                job.con.register(given, pa.RecordBatchReader.from_batches(first.schema, chain([first], batches)))
                work(job)
                yield from job.con.table(made).to_arrow_reader(BATCH_ROWS)


def pool(frame: DataFrame, given: str, work: Work, made: str, job: Job) -> None:
    """Do `work` on every partition, and pool the rows in the job's table `made`, one partition at a time."""

    def as_bytes(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Spark passes bytes on quickly, and needs no schema for them."""
        for batch in run_on_partition(batches, given, work, made):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as stream:
                stream.write_batch(batch)
            yield pa.record_batch({"rows": [sink.getvalue().to_pybytes()]})

    results = frame.mapInArrow(as_bytes, "rows BINARY").persist(StorageLevel.DISK_ONLY)
    try:
        results.count()  # works on all partitions at once, where the iterator alone would take them in turn
        job.con.execute(f"DROP TABLE IF EXISTS temp.{made}")
        for (rows,) in results.toLocalIterator():
            job.append(made, pa.ipc.open_stream(rows).read_all())
    finally:
        results.unpersist()
