"""A destination model in memory. SQL and the direct call both predict through these."""

from abc import ABC, abstractmethod

import numpy as np

from stpme_db.destinations.methods import method_named
from stpme_db.destinations.tables import read_backoff, read_basis
from stpme_db.engine.job import Job
from stpme_db.engine.store import Header
from stpme_db.udfs import markov
from stpme_db.udfs.answers import Arrivals, Ranking, empty_arrivals, empty_ranking
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.trajectories import Trajectories


class Ranker(ABC):
    """Ranks the cells of one grid."""

    _finds_points = False

    def __init__(self, job: Job, header: Header, grid: str) -> None:
        self.basis = read_basis(job, header)
        self.places = self.basis.grids[grid].places

    def rank(self, trajectories: Trajectories, objects: Ints, k: int | None) -> Ranking:
        cells = len(self.places.cell_id)
        if k is not None and k < 1:
            raise UsageError(f"k is {k}; it must be 1 or more, or NULL for all cells")
        ranking = empty_ranking(len(objects), min(k or cells, cells))
        self._fill(trajectories, objects, ranking)
        if not self._finds_points:
            self.places.lon.take(ranking.cell, out=ranking.lon, mode="wrap")
            self.places.lat.take(ranking.cell, out=ranking.lat, mode="wrap")
        np.ceil(ranking.seconds, out=ranking.seconds)  # finer times would only look exact
        return ranking

    @abstractmethod
    def _fill(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None: ...


class DestinationPredictor(Ranker):
    def __init__(self, job: Job, header: Header) -> None:
        super().__init__(job, header, "destination")
        self._method = method_named(header.method)(job, self.basis)
        self._finds_points = self._method.finds_points

    def _fill(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        self._method.rank(trajectories, objects, ranking)

    def arrive(self, trajectories: Trajectories, objects: Ints) -> Arrivals:
        arrivals = empty_arrivals(len(objects))
        self._method.arrive(trajectories, objects, arrivals)
        for seconds in (arrivals.seconds, arrivals.earliest_s, arrivals.latest_s):
            np.ceil(seconds, out=seconds)
        return arrivals


class NextCellPredictor(Ranker):
    """The literal reading of Eq. 9 and 10, whatever the model's method."""

    def __init__(self, job: Job, header: Header) -> None:
        super().__init__(job, header, "state")
        model = read_backoff(job, self.basis, "next", by_entropy=header.settings["location_entropy"])
        self._rank = markov.ranker(self.basis.space, model, moving_on=True)

    def _fill(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        self._rank(trajectories, ranking)
