"""The UDFs behind predict_destination, predict_next_cell and estimate_arrival."""

import duckdb
import pyarrow as pa

from stpme_db.destinations.predictors import DestinationPredictor, NextCellPredictor, Ranker
from stpme_db.engine.handles import resolve
from stpme_db.extension.catalog import loader, row_udf, udf
from stpme_db.udfs.arrow_in import read_objects, read_trajectories
from stpme_db.udfs.arrow_out import arrival_column, ranking_column
from stpme_db.udfs.errors import Problem, UsageError
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.trajectories import Cleaned

RANKING = (
    "STRUCT(rank INTEGER, cell_id BIGINT, lon DOUBLE, lat DOUBLE, probability DOUBLE, arrival_ts TIMESTAMPTZ, "
    "problem VARCHAR)"
)
ARRIVAL = (
    "STRUCT(lon DOUBLE, lat DOUBLE, radius_m DOUBLE, ts TIMESTAMPTZ, earliest TIMESTAMPTZ, latest TIMESTAMPTZ, "
    "problem VARCHAR)"
)

loader("destination", part="destinations")(DestinationPredictor)
loader("next cell", part="destinations")(NextCellPredictor)


@udf(f"{RANKING}[]", constants=2)
def rank(model: int, k: int | None, traj: pa.Array, object_id: pa.Array) -> pa.Array:
    ranker: Ranker = resolve(model)
    cleaned, objects = _read(ranker, traj, object_id)
    return ranking_column(cleaned, ranker.places, ranker.rank(cleaned.trajectories, objects, k))


@udf(ARRIVAL, constants=1)
def arrive(model: int, traj: pa.Array, object_id: pa.Array) -> pa.Array:
    predictor: DestinationPredictor = resolve(model)
    cleaned, objects = _read(predictor, traj, object_id)
    return arrival_column(cleaned, predictor.arrive(cleaned.trajectories, objects))


@row_udf("BOOLEAN")
def names_are_free(row_type: str) -> bool:
    """DuckDB would quietly rename a column of the prediction that the user's table has too."""
    theirs, ours = ({name.lower() for name, _ in duckdb.sqltype(text).children} for text in (row_type, RANKING))
    if clashes := ", ".join(sorted(theirs & ours)):
        raise UsageError(f"the table has columns that the prediction has too ({clashes}); rename them in a view")
    return True


def _read(ranker: Ranker, traj: pa.Array, object_id: pa.Array) -> tuple[Cleaned, Ints]:
    cleaned = read_trajectories(traj, ranker.basis.space.clock, ranker.basis.region)
    return cleaned, read_objects(object_id)[cleaned.problems == Problem.NONE]
