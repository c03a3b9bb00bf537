"""The UDFs behind predict_destination, predict_next_cell and estimate_arrival."""

import duckdb
import pyarrow as pa

from stpme_db.destinations.predictors import DestinationPredictor, Ranker
from stpme_db.engine.handles import resolve
from stpme_db.extension.catalog import row_udf, udf
from stpme_db.udfs.arrow_in import read_queries
from stpme_db.udfs.arrow_out import lists, rows_column
from stpme_db.udfs.errors import UsageError

RANKING = (
    "STRUCT(rank INTEGER, cell_id BIGINT, lon DOUBLE, lat DOUBLE, probability DOUBLE, arrival_ts TIMESTAMPTZ, "
    "problem VARCHAR, earliest TIMESTAMPTZ, latest TIMESTAMPTZ)"
)
ARRIVAL = (
    "STRUCT(lon DOUBLE, lat DOUBLE, radius_m DOUBLE, ts TIMESTAMPTZ, earliest TIMESTAMPTZ, latest TIMESTAMPTZ, "
    "problem VARCHAR, arrived DOUBLE)"
)
# The first release allowed these columns in a user's table. DuckDB then names the prediction's earliest_1 and latest_1.
MAY_CLASH = {"earliest", "latest"}


@udf(f"{RANKING}[]", constants=2)
def stpme_rank(model: int, k: int | None, traj: pa.Array, object_id: pa.Array) -> pa.Array:
    ranker = resolve(model, Ranker)  # type: ignore[type-abstract]
    offsets, rows = ranker.rank(read_queries(traj, object_id), k)
    return lists(offsets, rows_column(rows))


@udf(ARRIVAL, constants=1)
def stpme_arrive(model: int, traj: pa.Array, object_id: pa.Array) -> pa.Array:
    predictor = resolve(model, DestinationPredictor)
    return rows_column(predictor.arrive(read_queries(traj, object_id)))


@row_udf("BOOLEAN")
def stpme_names_are_free(row_type: str) -> bool:
    """DuckDB would quietly rename a column of the prediction that the user's table has too."""
    theirs, ours = ({name.lower() for name, _ in duckdb.sqltype(text).children} for text in (row_type, RANKING))
    if clashes := ", ".join(sorted(theirs & ours - MAY_CLASH)):
        raise UsageError(f"the table has columns that the prediction has too ({clashes}); rename them in a view")
    return True
