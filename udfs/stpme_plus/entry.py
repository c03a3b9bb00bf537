"""The entry kernels of the default method: raw fixes in, finished rows out, with no allocation."""

from stpme_db.udfs.entry import (
    ArrivalBatch,
    RankingBatch,
    Scope,
    begin_arrivals,
    begin_ranking,
    finish_arrivals,
    finish_ranking,
)
from stpme_db.udfs.jit import kernel
from stpme_db.udfs.stpme_plus.estimating import arrive
from stpme_db.udfs.stpme_plus.layout import Model
from stpme_db.udfs.stpme_plus.model import Work
from stpme_db.udfs.stpme_plus.ranking import rank


@kernel
def predict_destination(scope: Scope, model: Model, work: Work, batch: RankingBatch) -> None:
    trips, objects, ranking = begin_ranking(scope, batch)
    rank(model, work, trips, objects, ranking)
    finish_ranking(scope, trips, batch)


@kernel
def estimate_arrival(scope: Scope, model: Model, work: Work, batch: ArrivalBatch) -> None:
    trips, objects, arrivals = begin_arrivals(scope, batch)
    arrive(model, work, trips, objects, arrivals)
    finish_arrivals(trips, batch)
