"""The paper's baseline: past trips that passed the same cells."""

import math

import msgspec

from stpme_db.destinations.methods import Method
from stpme_db.destinations.stages import ENOUGH_TRIPS, Training
from stpme_db.destinations.tables import MOST_STEPS, Basis
from stpme_db.engine.job import Job
from stpme_db.udfs.entry import ArrivalBatch, RankingBatch
from stpme_db.udfs.jit import bound
from stpme_db.udfs.rivals import matching
from stpme_db.udfs.rivals.chances import empty_chances


class Matching(Method):
    reads_records = ("stpme_sequences",)

    @classmethod
    def fit(cls, training: Training) -> None:
        """Cells are coarser than for the other methods by default, so that more trips find a match."""
        usual = max(round(4 * training.scales.fixes / math.sqrt(min(training.scales.trips, ENOUGH_TRIPS))), 2)
        training.options = msgspec.structs.replace(training.options, cell_fixes=training.options.cell_fixes or usual)
        training.partition_states()
        training.partition_destinations()
        training.sequence()
        training.count()

    def __init__(self, job: Job, basis: Basis) -> None:
        grid, scope = basis.space.grid, basis.scope("destination")
        steps = matching.Steps(**job.arrays("destinations/matching/steps", most_steps=MOST_STEPS))
        model, self._cells = matching.build_index(steps, grid.size), len(scope.places.lon)
        self._rank = bound(matching.predict_destination, scope, grid, model)
        self._arrive = bound(matching.estimate_arrival, scope, grid, model)

    def predict_destination(self, batch: RankingBatch) -> None:
        self._rank(empty_chances(self._cells), batch)

    def estimate_arrival(self, batch: ArrivalBatch) -> None:
        self._arrive(empty_chances(self._cells), batch)


METHOD = Matching
