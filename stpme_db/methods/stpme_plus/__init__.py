"""The default method: the paper's cells, state and entropies as inputs of networks fitted to where trips end."""

from stpme_db.job import Job
from stpme_db.methods import Method
from stpme_db.methods.stpme_plus.learning import learn, partition_destinations
from stpme_db.methods.stpme_plus.tables import SQL, past_trips_of, read_model, summary_of
from stpme_db.model_tables import Basis
from stpme_db.training import Training
from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.trajectories import Trajectories


class StpmePlus(Method):
    finds_points = True

    @classmethod
    def fit(cls, training: Training) -> None:
        training.partition_states()
        partition_destinations(training)
        training.sequence()
        training.count()
        learn(training)

    @classmethod
    def update(cls, training: Training) -> None:
        training.sequence()
        training.count()
        if training.scales.finished_trips:
            learn(training)

    def __init__(self, job: Job, basis: Basis) -> None:
        past = past_trips_of(job.table(f"{SQL}/read/past_trips", table="stpme_past_trips"))
        self._model = read_model(job, basis.space, summary_of(basis.header.settings), past)

    def rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        self._model.rank(trajectories, objects, ranking)

    def arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        self._model.arrive(trajectories, objects, arrivals)


METHOD = StpmePlus
