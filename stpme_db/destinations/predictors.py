"""A destination model in memory. SQL and the direct call both predict through these."""

from abc import ABC, abstractmethod
from typing import Any

from stpme_db.destinations.counting import read_calibration
from stpme_db.destinations.methods import method_named
from stpme_db.destinations.tables import Basis, open_model, read_backoff, read_basis
from stpme_db.engine.job import Job
from stpme_db.engine.store import Header
from stpme_db.udfs import markov
from stpme_db.udfs.calibration import empty_inputs
from stpme_db.udfs.entry import Queries, RankingBatch, arrival_batch, ranking_batch
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import Ints, Records, bound


class Ranker(ABC):
    """Ranks the cells of one grid."""

    def __init__(self, basis: Basis, grid: str) -> None:
        self.basis = basis
        self.cells = self.basis.grids[grid].grid.size
        self._idle: dict[str, RankingBatch] = {}  # holds one or none; its `pop` lets only one thread take it

    def rank(self, queries: Queries, k: int | None) -> tuple[Ints, Records]:
        """Where each query's rows start, and those of all queries: records of RANKED_ROW."""
        batch = ranking_batch(queries, self._ranks(k))
        self._fill(batch)
        return batch.offsets, batch.rows[: batch.offsets[-1]]

    def rank_one(self, query: Queries, k: int | None) -> list[tuple[Any, ...]]:
        """The rows of one query, as tuples. A new batch takes as long as the kernel, so the last one is used again."""
        k, idle = self._ranks(k), self._idle.pop("batch", None)
        if idle and len(idle.rows) == k and len(idle.scratch.sources) >= len(query.trajectories.ts):
            batch = RankingBatch(query, idle.scratch, idle.objects, idle.ranking, idle.offsets, idle.rows)
        else:
            batch = ranking_batch(query, k)
        self._fill(batch)
        rows = batch.rows[: batch.offsets.item(1)].tolist()
        self._idle["batch"] = batch
        return rows

    def _ranks(self, k: int | None) -> int:
        if k is not None and k < 1:
            raise UsageError(f"k is {k}; it must be 1 or more, or NULL for all cells")
        return min(k or self.cells, self.cells)

    @abstractmethod
    def _fill(self, batch: RankingBatch) -> None: ...


class DestinationPredictor(Ranker):
    def __init__(self, job: Job, header: Header) -> None:
        stored = open_model(job, header.model)
        super().__init__(read_basis(stored, header), "destination")
        self._method = method_named(header.method)(stored, self.basis)

    def _fill(self, batch: RankingBatch) -> None:
        self._method.predict_destination(batch)

    def arrive(self, queries: Queries) -> Records:
        """A record of ARRIVAL_ROW for each query."""
        batch = arrival_batch(queries)
        self._method.estimate_arrival(batch)
        return batch.rows


class NextCellPredictor(Ranker):
    """The literal reading of Eq. 9 and 10, whatever the model's method."""

    def __init__(self, job: Job, header: Header) -> None:
        stored = open_model(job, header.model)
        super().__init__(read_basis(stored, header), "state")
        self._model = read_backoff(stored, self.basis, "next", by_entropy=header.settings["location_entropy"])
        scope, uncalibrated = self.basis.scope("state"), read_calibration(stored, self.basis, None)
        self._rank = bound(markov.predict_cells, scope, self.basis.space, self._model, True, uncalibrated)

    def _fill(self, batch: RankingBatch) -> None:
        self._rank(empty_inputs(), markov.new_chances(self._model), batch)
