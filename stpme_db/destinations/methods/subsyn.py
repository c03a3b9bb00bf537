"""Sub-trajectory synthesis, SubSyn (Xue et al., ICDE 2013)."""

import msgspec

from stpme_db.destinations.counting import CountingMethod
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import Basis
from stpme_db.engine.job import Job
from stpme_db.udfs.calibration import Inputs
from stpme_db.udfs.chances import empty_chances
from stpme_db.udfs.entry import ArrivalBatch, RankingBatch
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import bound
from stpme_db.udfs.rivals import subsyn
from stpme_db.udfs.rivals.reach import Moves, first_order, reach

USUAL_SIZE, LARGEST_SIZE = 30, 64  # the model has a number for each pair of cells


class Subsyn(CountingMethod):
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
        cls.count(training, "destination")

    def __init__(self, job: Job, basis: Basis) -> None:
        super().__init__(job, basis)
        grid, scope = basis.space.grid, self.scope
        counts = Moves(**job.arrays("destinations/subsyn/moves"))
        totals, steps = reach(first_order(basis.grids["state"].places.cell_id, counts), grid.size)
        homes = job.arrays("destinations/subsyn/homes")["cell"]
        journeys = subsyn.Journeys(**job.arrays("destinations/subsyn/journeys"))
        model, self._cells = subsyn.build_model(totals, steps, homes, journeys), len(scope.places.lon)
        self._rank = bound(subsyn.predict_destination, scope, grid, model, self.calibration)
        self._arrive = bound(subsyn.estimate_arrival, scope, grid, model, self.calibration)

    def rank(self, inputs: Inputs, batch: RankingBatch) -> None:
        self._rank(inputs, empty_chances(self._cells), batch)

    def arrive(self, inputs: Inputs, batch: ArrivalBatch) -> None:
        self._arrive(inputs, empty_chances(self._cells), batch)


METHOD = Subsyn
