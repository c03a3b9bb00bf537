"""Between the tables of stpme_plus and its arrays."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from stpme_db.engine.job import Job
from stpme_db.udfs.arrow_in import read_objects
from stpme_db.udfs.jit import Float32s, Records
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.approach import END
from stpme_db.udfs.stpme_plus.features import Scales, Setting
from stpme_db.udfs.stpme_plus.fitting import untrained_networks
from stpme_db.udfs.stpme_plus.history import PastTrips
from stpme_db.udfs.stpme_plus.model import Calibration, Model, Networks, model_of

SQL = "destinations/stpme_plus"


class Summary(NamedTuple):
    """The few numbers of a model that are kept in its options."""

    scales: Scales
    rows: int  # of the largest network
    trips: int = 0  # that it has learned from
    calibration: Calibration = Calibration()


def summary_of(settings: dict[str, Any]) -> Summary:
    return _from_names(Summary, settings["stpme_plus"])


def with_names(value: Any) -> Any:
    """Nested NamedTuples as nested dicts, which read well as JSON."""
    return {name: with_names(part) for name, part in value._asdict().items()} if hasattr(value, "_asdict") else value


def _from_names(kind: Any, value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return kind(**{name: _from_names(kind.__annotations__[name], part) for name, part in value.items()})


def read_model(job: Job, space: StateSpace, summary: Summary, past: PastTrips) -> Model:
    """Weights that are not stored are as before any training."""
    ends = _read_ends(job)
    networks = untrained_networks(summary.rows, len(ends))
    for names, matrix in _matrices(networks):
        for batch in job.table(f"{SQL}/read/weights", **names).to_batches():
            matrix[batch["number"].to_numpy()] = batch["weights"].flatten().to_numpy().reshape(-1, matrix.shape[1])
    return model_of(_read_setting(job, space, summary.scales), ends, past, networks, summary.calibration)


def write_networks(job: Job, networks: Networks) -> None:
    for names, matrix in _matrices(networks):
        numbers = np.flatnonzero(matrix.any(axis=1))
        weights = pa.FixedSizeListArray.from_arrays(matrix[numbers].ravel(), matrix.shape[1])
        job.con.register("matrix_rows", pa.table({"number": numbers, "weights": weights}))
        job.run(f"{SQL}/stpme_weights", **names)


def _read_ends(job: Job) -> Records:
    columns = job.arrays(f"{SQL}/read/ends")
    return np.asarray(np.rec.fromarrays(list(columns.values()), END)).view(END)


def _read_setting(job: Job, space: StateSpace, scales: Scales) -> Setting:
    entropies = job.row(f"{SQL}/read/entropies", slots=max(2 * space.timeslots, 1))
    beyond_cells = len(space.grid.node_ids) + 1 - space.grid.size
    of_nodes = np.pad(_standardised(entropies["of_cells"]), (0, beyond_cells))
    return Setting(space, scales, of_nodes, _standardised(entropies["of_timeslots"]))


def past_trips_of(trips: pa.Table) -> PastTrips:
    """From the result of read/past_trips.sql."""
    keys = read_objects(trips["object_id"].combine_chunks())
    return PastTrips(keys, *(trips[name].to_numpy() for name in PastTrips._fields[1:]))


def _matrices(networks: Networks) -> Iterator[tuple[dict[str, str], Float32s]]:
    for network, matrices in networks._asdict().items():
        for name, matrix in matrices._asdict().items():
            yield {"network": network, "matrix": name}, matrix


def _standardised(entropies: list[float]) -> Float32s:
    values = np.array(entropies)
    return ((values - values.mean()) / (2 * values.std() + 0.1)).astype(np.float32)
