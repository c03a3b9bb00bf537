"""Parquet and GeoParquet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.parquet as pq
from duckdb import DuckDBPyRelation

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile
from stpme_db.loading.layouts import SourceLayout, layout_of_table, scan_files
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.readers import Reader
from stpme_db.udfs.errors import UsageError

PARQUET = SqlFile("trips/readers/parquet")


def read_parquet(job: Job, files: list[str], _options: LoadOptions) -> Iterator[SourceLayout]:
    """Files with INT96 columns are from Spark, whose times are in UTC although DuckDB reads them with no zone."""
    alike = defaultdict(list)
    for file in files:
        try:
            schema = pq.read_metadata(file).schema
        except (pa.ArrowInvalid, OSError) as error:
            raise UsageError(f"{file} cannot be read as Parquet: {error}") from None
        has_int96 = any(column.physical_type == "INT96" for column in schema)
        alone = "file_index" in schema.names and file  # such a column hides the one that tells files apart
        alike[schema.to_arrow_schema().remove_metadata(), has_int96, alone].append(file)
    for (_, has_int96, _), group in alike.items():
        layout = layout_of_table(group, parquet_rows(job, group))
        yield layout._replace(utc_reason="as in all that Spark writes" if has_int96 else None)


def parquet_rows(job: Job, files: Sequence[str]) -> DuckDBPyRelation:
    return scan_files(job, PARQUET.parquet_rows, files)


READER = Reader("Parquet", ("parquet", "geoparquet", "pq"), read_parquet)
