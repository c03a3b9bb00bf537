"""Parquet and GeoParquet."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from stpme_db.engine.job import Job
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.queries import query
from stpme_db.loading.sheets import Sheet, typed_sheet
from stpme_db.udfs.errors import UsageError


def parquet_sheets(job: Job, files: list[str], _options: LoadOptions) -> Iterator[Sheet]:
    """Spark stores an instant as INT96, which DuckDB takes for a wall-clock time."""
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
        sheet = typed_sheet(group, query(job, "trips/sheets/parquet_rows", files=group))
        yield sheet._replace(why_utc="as in all that Spark writes" if has_int96 else None)
