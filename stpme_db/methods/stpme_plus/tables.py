"""Between the tables of stpme_plus and its arrays."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from stpme_db.job import Job
from stpme_db.model_tables import Basis
from stpme_db.udfs.arrow_in import read_objects
from stpme_db.udfs.jit import Float32s, Records
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.approach import END
from stpme_db.udfs.stpme_plus.arrival import Margins
from stpme_db.udfs.stpme_plus.features import Scales, Setting
from stpme_db.udfs.stpme_plus.fitting import untrained_networks
from stpme_db.udfs.stpme_plus.history import PastTrips
from stpme_db.udfs.stpme_plus.model import Calibration, Model, Networks
from stpme_db.udfs.stpme_plus.readout import Blend

SQL = "destinations/stpme_plus"


def read_model(job: Job, basis: Basis) -> Model:
    settings, ends = basis.header.settings, read_ends(job)
    networks = untrained_networks(settings["sampled_trips"], len(ends))
    for names, matrix in _matrices(networks):
        rows = job.table(f"{SQL}/read/weights", **names)
        for batch in rows.to_batches():
            matrix[batch["number"].to_numpy()] = batch["weights"].flatten().to_numpy().reshape(-1, matrix.shape[1])
    setting = read_setting(job, basis.space, Scales(**settings["scales"]))
    past = past_trips_of(job.table(f"{SQL}/read/past_trips", table="stpme_past_trips"))
    calibration = Calibration(Margins(**settings["margins"]), Blend(**settings["unknown"]), Blend(**settings["known"]))
    return Model(setting, ends, past, networks, calibration)


def write_networks(job: Job, networks: Networks) -> None:
    for names, matrix in _matrices(networks):
        numbers = np.flatnonzero(matrix.any(axis=1))
        weights = pa.FixedSizeListArray.from_arrays(matrix[numbers].ravel(), matrix.shape[1])
        job.con.register("matrix_rows", pa.table({"number": numbers, "weights": weights}))
        job.run(f"{SQL}/stpme_weights", **names)


def read_ends(job: Job) -> Records:
    columns = job.arrays(f"{SQL}/read/ends")
    return np.asarray(np.rec.fromarrays(list(columns.values()), END)).view(END)


def read_setting(job: Job, space: StateSpace, scales: Scales) -> Setting:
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
