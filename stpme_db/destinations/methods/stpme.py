"""STP-ME as published: synthesized trips, entropies and timed second-order transitions."""

import numpy as np
import pyarrow as pa

from stpme_db.destinations.counting import CountingMethod
from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import Basis, StoredModel, read_backoff
from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.udfs import markov
from stpme_db.udfs.arrow_in import read_lists
from stpme_db.udfs.arrow_out import sequence_column
from stpme_db.udfs.calibration import Inputs
from stpme_db.udfs.entry import ArrivalBatch, RankingBatch
from stpme_db.udfs.jit import bound
from stpme_db.udfs.sequences import Sequences
from stpme_db.udfs.synthesis import synthesize

SYNTHESIS = SqlFile("destinations/synthesis_alg_3")


class Stpme(CountingMethod):
    counts_by_timeslot = True

    @classmethod
    def fit(cls, training: Training) -> None:
        training.partition_states()
        training.partition_destinations()
        job, options, space = training.job, training.options, training.sequence()
        job.run(SYNTHESIS.keep_regular_trips, trajectory_space=space, m=options.regular_trips)
        if options.synthesis:
            _add_synthesized(job, training.model, space, options.synthesis_steps)
        cls.count(training, space, "destination")

    def __init__(self, stored: StoredModel, basis: Basis) -> None:
        super().__init__(stored, basis)
        model = read_backoff(stored, basis, "destination", by_entropy=basis.header.settings["location_entropy"])
        known_points = np.full((len(model.contexts), 3), np.nan)
        self._model, scope = model, self.scope
        self._rank = bound(markov.predict_cells, scope, basis.space, model, False, self.calibration)
        self._arrive = bound(markov.estimate_arrival, scope, basis.space, model, known_points, self.calibration)

    def rank(self, inputs: Inputs, batch: RankingBatch) -> None:
        self._rank(inputs, markov.new_chances(self._model), batch)

    def arrive(self, inputs: Inputs, batch: ArrivalBatch) -> None:
        self._arrive(inputs, markov.new_chances(self._model), batch)


def _add_synthesized(job: Job, model: str, space: Table, most_steps: int) -> None:
    job.report("Synthesizing trips")
    trips = job.arrow(SYNTHESIS.synthesis_input, trajectory_space=space, most_steps=most_steps)
    offsets, cells = read_lists(trips["cells"].combine_chunks())
    timeslots, entered_s = (trips[name].combine_chunks().flatten().to_numpy() for name in ("timeslots", "entered_s"))
    given = Sequences(offsets, cells.to_numpy(), timeslots, entered_s)
    made, changed = synthesize(given, cells.dictionary_encode().indices.to_numpy().astype(np.int64))
    synthesis = job.view_of(pa.table({"trip": trips["trip"], "made": sequence_column(made)}).filter(changed))
    synthesized = job.make(SYNTHESIS.synthesized, trajectory_space=space, synthesis=synthesis)
    job.run(SYNTHESIS.add_synthesized, trajectory_space=space, synthesized=synthesized, model=model)


METHOD = Stpme
