"""Reading the tables that all methods share into arrays."""

from typing import NamedTuple

from stpme_db.engine.job import Job
from stpme_db.engine.store import Header
from stpme_db.udfs.backoff import Backoff, Counts, Visits, build_backoff
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.entry import Scope
from stpme_db.udfs.grid import Grid, Places, build_grid
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.region import region_around
from stpme_db.udfs.sequences import StateSpace

MOST_STEPS = 6_000_000  # behind the transitions in memory, which then take under 1 GB to read


class Cells(NamedTuple):
    """The cells of one grid, numbered in quadtree order, as in sql/destinations/numbered_cells.sql."""

    grid: Grid
    places: Places


class Basis(NamedTuple):
    """What every method's predictions rest on."""

    header: Header
    grids: dict[str, Cells]
    space: StateSpace
    region: Ints

    def scope(self, grid: str) -> Scope:
        """For an entry kernel that ranks the cells of that grid."""
        return Scope(self.space.clock, self.region, self.grids[grid].places)


def read_cells(job: Job, grid: str) -> Cells:
    job.run("destinations/numbered_cells")
    places = Places(**job.arrays("destinations/read/places", grid=grid))
    return Cells(build_grid(places.cell_id), places)


def read_basis(job: Job, header: Header) -> Basis:
    """This also leaves the job its table `numbered_cells`, for a method's own queries to join."""
    grids = {name: read_cells(job, name) for (name,) in job.run("destinations/read/grids").fetchall()}
    states, settings = grids["state"], header.settings
    space = StateSpace(states.grid, clock_of(header.timezone), settings["timeslots"])
    return Basis(header, grids, space, region_around(states.places.cell_id, settings["region_level"]))


def read_backoff(job: Job, basis: Basis, target: str, *, by_entropy: bool) -> Backoff:
    """The smoothed transitions to the 'next' cell or the 'destination', weighted as in Eq. 10 or not."""
    grid = "state" if target == "next" else "destination"
    counts = Counts(**job.arrays("destinations/read/counts", target=target, grid=grid, most_steps=MOST_STEPS))
    visits = Visits(**job.arrays("destinations/read/visits", grid=grid))
    weights = job.arrays("destinations/read/weights", grid=grid, by_entropy=by_entropy)["weight"]
    return build_backoff(basis.space.grid, basis.header.settings["region_level"], counts, visits, weights)
