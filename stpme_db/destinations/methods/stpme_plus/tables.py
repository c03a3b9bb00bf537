"""Between the tables of stpme_plus and its arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from stpme_db.destinations.methods.stpme_plus.summary import Summary, summary_of
from stpme_db.destinations.tables import StoredModel
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.udfs.arrow_in import read_objects, read_trajectories
from stpme_db.udfs.jit import Float32s, Records
from stpme_db.udfs.sequences import StateSpace
from stpme_db.udfs.stpme_plus.history import PastTrips
from stpme_db.udfs.stpme_plus.hours import stand_in_hours
from stpme_db.udfs.stpme_plus.layout import END, Model, Networks, Setting, zero_networks
from stpme_db.udfs.stpme_plus.memory import NOTHING_REMEMBERED, RememberedTrips
from stpme_db.udfs.stpme_plus.model import model_of
from stpme_db.udfs.stpme_plus.older_layouts import upgrade_networks
from stpme_db.udfs.trajectories import Trajectories

TRAINING = SqlFile("destinations/methods/stpme_plus_training")
READING = SqlFile("destinations/methods/stpme_plus_reading")

STORED_MATRICES = ("rows", "first", "second", "last")  # the names in stpme_weights of a Network's fields


def read_model(stored: StoredModel, space: StateSpace, settings: dict[str, Any]) -> Model:
    summary, ends = summary_of(settings), read_ends(stored)
    return model_of(
        read_setting(stored, space, summary),
        ends,
        read_past_trips(stored, stored.job.stored("stpme_past_trips"))[0],
        read_remembered_trips(stored) if summary.calibration.neighbour_share else NOTHING_REMEMBERED,
        read_networks(stored, summary, len(ends)),
        summary.calibration,
    )


def read_networks(stored: StoredModel, summary: Summary, cells: int) -> Networks:
    """Rows that are not stored are zeros."""
    networks = zero_networks(summary.embeddings, cells)
    for names, matrix in _matrices(networks):
        for batch in stored.job.arrow(READING.matrix_rows, model=stored.name, **names).to_batches():
            matrix[batch["number"].to_numpy()] = batch["weights"].flatten().to_numpy().reshape(-1, matrix.shape[1])
    upgrade_networks(networks, summary.layout)
    return networks


def write_networks(stored: StoredModel, networks: Networks) -> None:
    for names, matrix in _matrices(networks):
        numbers = np.flatnonzero(matrix.any(axis=1))
        weights = pa.FixedSizeListArray.from_arrays(matrix[numbers].ravel(), matrix.shape[1])
        rows = stored.job.view_of(pa.table({"number": numbers, "weights": weights}))
        stored.job.run(TRAINING.store_weights, matrix_rows=rows, model=stored.name, **names)


def read_ends(stored: StoredModel) -> Records:
    job, model, numbered_cells = stored
    columns = job.arrays(READING.ends, numbered_cells=numbered_cells, model=model)
    return np.asarray(np.rec.fromarrays(list(columns.values()), END)).view(END)


def read_setting(stored: StoredModel, space: StateSpace, summary: Summary) -> Setting:
    job, model, numbered_cells = stored
    entropies = job.row(
        READING.entropy_features, numbered_cells=numbered_cells, model=model, slots=max(2 * space.timeslots, 1)
    )
    beyond_cells = len(space.grid.node_ids) + 1 - space.grid.size
    of_nodes = np.pad(_standardised(entropies["of_cells"]), (0, beyond_cells))
    hours = stand_in_hours(np.array(summary.fixes_by_hour))
    return Setting(space, summary.scales, of_nodes, _standardised(entropies["of_timeslots"]), hours)


def read_past_trips(stored: StoredModel, trip_ends: Table) -> tuple[PastTrips, pa.Table]:
    """The trips of stpme_past_trips or of the step trip_ends, and their rows in the same order."""
    job, model, numbered_cells = stored
    trips = job.arrow(READING.past_trips, trip_ends=trip_ends, numbered_cells=numbered_cells, model=model)
    keys = read_objects(trips["object_id"].combine_chunks())
    return PastTrips(keys, *(trips[name].to_numpy() for name in PastTrips._fields[1:])), trips


def read_remembered_trips(stored: StoredModel) -> RememberedTrips:
    job, model, numbered_cells = stored
    rows = job.arrow(READING.remembered_trips, numbered_cells=numbered_cells, model=model)
    trips, _, problems = read_trajectories(rows["traj"].combine_chunks())
    objects, cells = read_objects(rows["object_id"].combine_chunks()), rows["cell"].to_numpy()
    return RememberedTrips(Trajectories._make(map(np.array, trips)), objects[problems == 0], cells[problems == 0])


def _matrices(networks: Networks) -> Iterator[tuple[dict[str, str], Float32s]]:
    for network, matrices in networks._asdict().items():
        for name, matrix in zip(STORED_MATRICES, matrices, strict=True):
            yield {"network": network, "matrix": name}, matrix


def _standardised(entropies: list[float]) -> Float32s:
    values = np.array(entropies)
    return ((values - values.mean()) / (2 * values.std() + 0.1)).astype(np.float32)
