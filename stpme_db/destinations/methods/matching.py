"""The paper's baseline: past trips that passed the same cells."""

import math

import msgspec

from stpme_db.destinations.methods import Method
from stpme_db.destinations.stages import ENOUGH_TRIPS, Training
from stpme_db.destinations.tables import MOST_STEPS, Basis
from stpme_db.engine.job import Job
from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.rivals import matching
from stpme_db.udfs.rivals.chances import empty_chances
from stpme_db.udfs.trajectories import Trajectories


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
        self._grid, self._places = basis.space.grid, basis.grids["destination"].places
        steps = matching.Steps(**job.arrays("destinations/matching/steps", most_steps=MOST_STEPS))
        self._index = matching.build_index(steps, self._grid.size)

    def rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        matching.rank(self._grid, self._index, trajectories, empty_chances(len(self._places.lon)), ranking)

    def arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        chances = empty_chances(len(self._places.lon))
        matching.arrive(self._grid, self._index, self._places, trajectories, chances, arrivals)


METHOD = Matching
