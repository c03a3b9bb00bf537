"""The destination cells of stpme_plus: SIGP where ends are scattered, and smaller cells where they cluster."""

import math

from stpme_db.destinations.methods.stpme_plus.tables import SQL
from stpme_db.destinations.stages import Training
from stpme_db.udfs.clustered_cells import EndCounts, cells_to_split, count_leaves
from stpme_db.udfs.stpme_plus.fitting import USUAL_CELLS

CELLS_A_TRIP = 3  # among scattered ends, a typical trip is this many of the smallest cells long
CLUSTER_CELL_M = 75.0  # the smallest cell around a cluster, unless trips are under thirty times as long


def partition_destinations(training: Training) -> None:
    """Draw the grid 'destination' with about USUAL_CELLS at most, unless the options say how."""
    job, trip_m = training.job, training.scales.typical_m
    if training.options.cell_m:
        training.partition_destinations()
        return
    training.count_points("ends", min(CLUSTER_CELL_M, trip_m / 30))
    split_at = max(round(math.sqrt(training.scales.finished_trips) / 4), 2)
    while True:
        training.split_cells("destination", split_at, trip_m / CELLS_A_TRIP)
        *columns, is_split = job.arrays(f"{SQL}/end_counts").values()
        counts = EndCounts(*columns)
        cells = count_leaves(counts.cell_id, is_split)
        if cells <= USUAL_CELLS or not is_split.any():
            break
        split_at = math.ceil(1.2 * split_at * (cells / USUAL_CELLS) ** 1.5)
    if training.options.grid == "sigp":
        is_split = cells_to_split(counts, is_split, USUAL_CELLS)
        job.run(f"{SQL}/cluster_splits", cell_ids=counts.cell_id[is_split].tolist())
    job.run("destinations/stpme_cells", grid="destination", keep_empty=False)
