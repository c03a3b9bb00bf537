"""Sub-trajectory synthesis, SubSyn (Xue et al., ICDE 2013)."""

import msgspec

from stpme_db.destinations.methods import Method
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import Basis
from stpme_db.engine.job import Job
from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.rivals import subsyn
from stpme_db.udfs.rivals.chances import empty_chances
from stpme_db.udfs.rivals.reach import Moves, first_order, reach
from stpme_db.udfs.trajectories import Trajectories

USUAL_SIZE, LARGEST_SIZE = 30, 64  # the model has a number for each pair of cells


class Subsyn(Method):
    @classmethod
    def fit(cls, training: Training) -> None:
        """The states are a uniform grid. The destination cells are those of the other methods."""
        given = training.options
        size = given.grid_size or USUAL_SIZE
        if size > LARGEST_SIZE:
            raise UsageError(f"grid_size is {size}, and the limit for subsyn is {LARGEST_SIZE}")
        training.options = msgspec.structs.replace(given, grid="uniform", grid_size=size)
        training.partition_states()
        training.job.run("destinations/subsyn/busiest_cells", size=size)
        training.options = msgspec.structs.replace(given, grid_size=None)
        training.partition_destinations()
        training.sequence()
        training.count("destination")

    def __init__(self, job: Job, basis: Basis) -> None:
        self._grid, self._places = basis.space.grid, basis.grids["destination"].places
        counts = Moves(**job.arrays("destinations/subsyn/moves"))
        totals, steps = reach(first_order(basis.grids["state"].places.cell_id, counts), self._grid.size)
        homes = job.arrays("destinations/subsyn/homes")["cell"]
        journeys = subsyn.Journeys(**job.arrays("destinations/subsyn/journeys"))
        self._model = subsyn.build_model(totals, steps, homes, journeys)

    def rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        subsyn.rank(self._grid, self._model, trajectories, empty_chances(len(self._places.lon)), ranking)

    def arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        chances = empty_chances(len(self._places.lon))
        subsyn.arrive(self._grid, self._model, self._places, trajectories, chances, arrivals)


METHOD = Subsyn
