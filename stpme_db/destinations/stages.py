"""The stages of training that methods share. A method's `fit` calls them in this order, then adds its own."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from stpme_db.destinations.tables import read_cells
from stpme_db.engine.job import Job
from stpme_db.engine.store import Header
from stpme_db.options import TrainOptions
from stpme_db.training_trips import prepare_trips
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.quadtree import level_for
from stpme_db.udfs.sequences import StateSpace

MOST_CELLS, MOST_DESTINATION_CELLS = 250_000, 20_000
ENOUGH_TRIPS = 500_000  # more trips than this make no more cells, so that a model's size levels off
LEAST_REGION_M = 5000.0
IN_HEADER = ("source", "model", "method", "timezone")


class Scales(NamedTuple):
    """How many trips there are and how far they go, from which every default follows."""

    trips: int
    finished_trips: int
    fixes: int
    objects: int
    typical_m: float  # how far from its origin the median trip gets
    longest_m: float  # the same for the 99th percentile
    lat: float
    trips_cut_at_stops: int

    def level(self, size_m: float) -> int:
        """The level of the quadtree whose cells have about that size here."""
        return level_for(size_m, self.lat)


class Training:
    """Stages see the trips only through `gather`, so that they run unchanged where the trips are in Spark."""

    adding = False  # to the counts of a stored model

    def __init__(self, job: Job, options: TrainOptions) -> None:
        self.job, self.options = job, options
        self.timezone = self._prepare()
        self.gather("trip_measures")
        self.scales = Scales(**job.row("destinations/scales"))
        self.settings = self._settings()  # stored in stpme_models.options, and given back when the model is loaded
        job.create_all("destinations")

    def gather(self, *names: str, lent: Mapping[str, object] = {}, **variables: Any) -> None:
        """Run files of sql/destinations/gathered/ on the job's `training_trips`; the last makes the table wanted.

        Running them on each of any split of the trips, and pooling the rows, serves the later stages as well.
        """
        gather_here(self.job, names, lent, variables)

    def partition_states(self) -> None:
        """The grid 'state'. Its size follows the number of trips, so the sampling rate does not matter."""
        usual = max(round(1.5 * self.scales.fixes / math.sqrt(min(self.scales.trips, ENOUGH_TRIPS))), 2)
        self.partition("state", "fixes", self.options.cell_fixes or usual, self.scales.typical_m / 16)

    def partition_destinations(self) -> None:
        """The grid 'destination'. With the option `cell_m`, all its cells are that wide."""
        ends = self.scales.finished_trips
        usual = max(round(ends / 8 / math.sqrt(min(ends, ENOUGH_TRIPS) or 1)), 2)
        if not self.options.cell_m:
            self.partition("destination", "ends", usual, self.scales.typical_m / 5)
            return
        if self.options.grid == "uniform":
            raise UsageError("cell_m and grid := 'uniform' both set the size of the destination cells; give only one")
        self.partition("destination", "ends", 1, self.options.cell_m)
        if (cells := self.job.row("destinations/summary")["destination_cells"]) > MOST_DESTINATION_CELLS:
            raise UsageError(
                f"that makes {cells:,} destination cells, and the limit is {MOST_DESTINATION_CELLS:,}; raise cell_m"
            )

    def partition(self, grid: str, points: str, split_at: int, smallest_m: float) -> None:
        """Add a grid to stpme_cells by SIGP (Alg. 1 and 2), over all 'fixes' or the 'ends' of finished trips."""
        self.count_points(points, smallest_m)
        self.split_cells(grid, split_at, smallest_m)
        self.job.run("destinations/stpme_cells", grid=grid, keep_empty=points == "fixes")

    def count_points(self, points: str, smallest_m: float) -> None:
        """Make the job's table `cell_counts`, down to cells of that size."""
        self.job.report("Drawing cells")
        finest = self._finest_level(smallest_m)
        self.gather(f"points_of_{points}", "finest_counts", finest=finest)
        self.job.run("destinations/cell_counts", coarsest=self.settings["region_level"], finest=finest)

    def split_cells(self, grid: str, split_at: int, smallest_m: float) -> None:
        """Make the job's table `split_cells` from its `cell_counts`. A uniform grid has none."""
        uniform = self.options.grid == "uniform"
        self.settings[f"{grid}_split_at"] = None if uniform else split_at
        self.job.run(
            "destinations/split_cells",
            size=self.options.grid_size or (30 if uniform else 8),
            split_at=self.settings[f"{grid}_split_at"],
            finest=self._finest_level(smallest_m),
        )

    def sequence(self) -> None:
        """Fill stpme_sequences (Eq. 2 to 4), and make them the job's `trajectory_space`."""
        self.job.report("Turning trips into cell sequences")
        states, destinations = (read_cells(self.job, name).grid for name in ("state", "destination"))
        if states.size > MOST_CELLS:
            raise UsageError(f"that makes {states.size:,} cells, and the limit is {MOST_CELLS:,}; raise cell_fixes")
        space = StateSpace(states, clock_of(self.timezone), self.options.timeslots)
        self.gather("trajectory_space", lent={"space": space, "ends": destinations})
        self.job.run("destinations/stpme_sequences")

    def count(self, *targets: str, adding: bool = False) -> None:
        """From the `trajectory_space`, fill the entropies (Eq. 5, 6), visits (Eq. 7) and transitions (Eq. 8).

        Transitions to the 'next' cell are always counted; a method that uses those to the 'destination' says so.
        With `adding`, some trips have been counted already.
        """
        self.job.report("Counting visits and transitions")
        self.job.run("destinations/visit_counts", trips_are_users=self.settings["trips_are_users"])
        for table in ("stpme_visitors", "entropies", "stpme_location_entropy", "stpme_time_entropy", "stpme_visits"):
            self.job.run(f"destinations/{table}")
        for target in ("next", *targets):
            self.job.run(f"destinations/steps_to_{target}")
            self.job.run("destinations/stpme_transitions", target=target, adding=adding or self.adding)

    def _finest_level(self, smallest_m: float) -> int:
        return max(self.scales.level(max(smallest_m, 10.0)), self.settings["region_level"])

    def _prepare(self) -> str:
        """Make the trips ready for `gather`, and return their time zone."""
        return prepare_trips(self.job, self.options.timezone)

    def _settings(self) -> dict[str, Any]:
        """The options that shape the model, and what is derived from the data."""
        if not self.scales.finished_trips:
            raise UsageError(f"no trip in {self.options.source} is finished, so there are no destinations to learn")
        given = msgspec.structs.asdict(self.options)
        return {name: value for name, value in given.items() if name not in IN_HEADER} | {
            "trips": self.scales.trips,
            "trips_are_users": self.scales.objects < 2,
            "region_level": self.scales.level(max(1.5 * self.scales.longest_m, LEAST_REGION_M)),
        }


def gather_here(job: Job, names: Sequence[str], lent: Mapping[str, object], variables: Mapping[str, Any]) -> None:
    handles = {name: job.lend(value) for name, value in lent.items()}
    for name in names:
        job.run(f"destinations/gathered/{name}", **handles, **variables)


def stored_options(header: Header, source: str) -> TrainOptions:
    """The options that a model was trained with."""
    own = {"source": source, "model": header.model, "method": header.method, "timezone": header.timezone}
    return msgspec.convert(header.settings | own, TrainOptions)
