"""STP-ME as published: synthesized trips, entropies and timed second-order transitions."""

import numpy as np
import pyarrow as pa

from stpme_db.job import Job
from stpme_db.methods import Method
from stpme_db.model_tables import Basis, read_backoff
from stpme_db.training import Training
from stpme_db.udfs import markov
from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.arrow_in import read_lists
from stpme_db.udfs.arrow_out import sequence_column
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.sequences import Sequences
from stpme_db.udfs.synthesis import synthesize
from stpme_db.udfs.trajectories import Trajectories


class Stpme(Method):
    @classmethod
    def fit(cls, training: Training) -> None:
        training.partition_states()
        training.partition_destinations()
        training.sequence()
        training.job.run("destinations/stpme/regular_trips", m=training.options.regular_trips)
        if training.options.synthesis:
            _add_synthesized(training.job, training.options.synthesis_steps)
        training.count("destination")

    def __init__(self, job: Job, basis: Basis) -> None:
        self._space, self._places = basis.space, basis.grids["destination"].places
        self._model = read_backoff(job, basis, "destination", by_entropy=basis.header.settings["location_entropy"])
        self._known_points = np.full((len(self._model.contexts), 3), np.nan)

    def rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        markov.rank(self._space, self._model, False, trajectories, ranking)

    def arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        markov.arrive(self._space, self._model, self._places, self._known_points, trajectories, arrivals)


def _add_synthesized(job: Job, most_steps: int) -> None:
    job.report("Synthesizing trips")
    trips = job.table("destinations/stpme/synthesis_input", most_steps=most_steps)
    offsets, cells = read_lists(trips["cells"].combine_chunks())
    timeslots, entered_s = (trips[name].combine_chunks().flatten().to_numpy() for name in ("timeslots", "entered_s"))
    given = Sequences(offsets, cells.to_numpy(), timeslots, entered_s)
    made, changed = synthesize(given, cells.dictionary_encode().indices.to_numpy().astype(np.int64))
    job.con.register("synthesis", pa.table({"trip": trips["trip"], "made": sequence_column(made)}).filter(changed))
    job.run("destinations/stpme/synthesized")
    job.run("destinations/stpme_synthesized")


METHOD = Stpme
