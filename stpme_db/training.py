"""The stages of training that methods share. A method's `fit` calls them in this order, then adds its own."""

import math
from typing import Any, NamedTuple

import msgspec

from stpme_db.job import SQL_FOLDER, Job
from stpme_db.model_tables import read_cells
from stpme_db.options import TrainOptions
from stpme_db.trips import prepare_trips
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.quadtree import level_for
from stpme_db.udfs.sequences import StateSpace

MOST_CELLS = 250_000
LEAST_REGION_M = 5000.0


class Scales(NamedTuple):
    """How many trips there are and how far they go, from which every default follows."""

    trips: int
    finished_trips: int
    fixes: int
    objects: int
    typical_m: float  # how far from its origin the median trip gets
    longest_m: float  # the same for the 99th percentile
    lat: float

    def level(self, size_m: float) -> int:
        """The level of the quadtree whose cells have about that size here."""
        return level_for(size_m, self.lat)


class Training:
    """The job has the usable trips in its table `training_trips`: see sql/training_trips.sql."""

    def __init__(self, job: Job, options: TrainOptions) -> None:
        self.job, self.options = job, options
        self.timezone = prepare_trips(job, options.timezone)
        self.scales = Scales(**job.row("destinations/scales"))
        if not self.scales.finished_trips:
            raise UsageError(f"no trip in {options.source} is finished, so there are no destinations to learn")
        self.region_level = self.scales.level(max(1.5 * self.scales.longest_m, LEAST_REGION_M))
        # What is stored in stpme_models.options, and given back when the model is loaded.
        self.settings: dict[str, Any] = msgspec.structs.asdict(options) | {"region_level": self.region_level}
        for name in ("source", "model", "method", "timezone"):
            del self.settings[name]
        for file in sorted((SQL_FOLDER / "destinations").glob("stpme_*.sql")):
            job.create(f"destinations/{file.stem}")

    def partition_states(self) -> None:
        """The grid 'state'. Its size follows the number of trips, so the sampling rate does not matter."""
        usual = max(round(1.5 * self.scales.fixes / math.sqrt(self.scales.trips)), 2)
        self.settings["cell_fixes"] = self.options.cell_fixes or usual
        self.partition("state", "fixes", self.settings["cell_fixes"], self.scales.typical_m / 16)

    def partition_destinations(self) -> None:
        """The grid 'destination'."""
        ends = max(round(math.sqrt(self.scales.finished_trips) / 8), 2)
        self.partition("destination", "ends", ends, self.scales.typical_m / 5)

    def partition(self, grid: str, points: str, split_at: int, smallest_m: float) -> None:
        """Add a grid to stpme_cells by SIGP (Alg. 1 and 2), over all 'fixes' or the 'ends' of finished trips."""
        self.job.report("Drawing cells")
        uniform = self.options.grid == "uniform"
        finest = max(self.scales.level(max(smallest_m, 10.0)), self.region_level)
        self.job.run(f"destinations/points_of_{points}")
        self.job.run("destinations/cell_counts", coarsest=self.region_level, finest=finest)
        self.job.run(
            "destinations/stpme_cells",
            grid=grid,
            size=self.options.grid_size or (30 if uniform else 8),
            split_at=None if uniform else split_at,
            keep_empty=points == "fixes",
        )

    def sequence(self) -> None:
        """Fill stpme_sequences (Eq. 2 to 4), and make them the job's `trajectory_space`."""
        self.job.report("Turning trips into cell sequences")
        states, destinations = (read_cells(self.job, name).grid for name in ("state", "destination"))
        if states.size > MOST_CELLS:
            raise UsageError(f"that makes {states.size:,} cells, and the limit is {MOST_CELLS:,}; raise cell_fixes")
        space = StateSpace(states, clock_of(self.timezone), self.options.timeslots)
        self.job.run("destinations/stpme_sequences", space=self.job.lend(space), ends=self.job.lend(destinations))
        self.job.run("destinations/trajectory_space")

    def count(self, *targets: str) -> None:
        """From the `trajectory_space`, fill the entropies (Eq. 5, 6), visits (Eq. 7) and transitions (Eq. 8).

        Transitions to the 'next' cell are always counted; a method that uses those to the 'destination' says so.
        """
        self.job.report("Counting visits and transitions")
        self.job.run("destinations/cell_visits", trips_are_users=self.scales.objects < 2)
        for table in ("stpme_location_entropy", "stpme_time_entropy", "stpme_visits"):
            self.job.run(f"destinations/{table}")
        for target in ("next", *targets):
            self.job.run(f"destinations/steps_to_{target}")
            self.job.run("destinations/stpme_transitions", target=target)
