"""The destination cells of stpme_plus: SIGP where ends are scattered, and smaller cells where they cluster."""

import math

from stpme_db.destinations.methods.stpme_plus.tables import TRAINING
from stpme_db.destinations.stages import Training
from stpme_db.udfs.clustered_cells import EndCounts, cells_to_split, count_leaves
from stpme_db.udfs.stpme_plus.fitting import USUAL_CELLS

CELLS_A_TRIP = 3  # among scattered ends, a typical trip is this many of the smallest cells long
CLUSTER_CELL_M = 75.0  # the smallest cell around a cluster, unless trips are under thirty times as long


def partition_destinations(training: Training) -> None:
    """Draw the grid 'destination' with about USUAL_CELLS at most, unless the options say how."""
    job, trip_m = training.job, training.measures.typical_m
    if training.options.cell_m:
        training.partition_destinations()
        return
    cell_counts = training.count_points("ends", min(CLUSTER_CELL_M, trip_m / 30))
    split_at = max(round(math.sqrt(training.measures.finished_trips) / 4), 2)
    while True:
        partition = training.split_cells("destination", cell_counts, split_at, trip_m / CELLS_A_TRIP)
        *columns, is_split = job.arrays(TRAINING.end_counts, **partition._asdict()).values()
        counts = EndCounts(*columns)
        cells = count_leaves(counts.cell_id, is_split)
        if cells <= USUAL_CELLS or not is_split.any():
            break
        split_at = math.ceil(1.2 * split_at * (cells / USUAL_CELLS) ** 1.5)
    if training.options.grid == "sigp":
        is_split = cells_to_split(counts, is_split, USUAL_CELLS)
        splits = job.make(TRAINING.cluster_splits, cell_counts=cell_counts, cell_ids=counts.cell_id[is_split].tolist())
        partition = partition._replace(split_cells=splits)
    training.store_cells("destination", partition, keep_empty=False)
