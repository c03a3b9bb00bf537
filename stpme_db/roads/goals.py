"""Where a model's other half expects trips to end."""

import numpy as np
import pyarrow as pa

from stpme_db.destinations.predictors import DestinationPredictor
from stpme_db.udfs.answers import NO_CELL
from stpme_db.udfs.arrow_in import read_objects, read_trajectories
from stpme_db.udfs.errors import Problem
from stpme_db.udfs.jit import Bytes, Floats

GOALS = 16


def likely_goals(
    predictor: DestinationPredictor, traj: pa.Array, object_id: pa.Array, problems: Bytes
) -> tuple[Floats, Bytes]:
    """For each trajectory that has no problem: rows of lon, lat and probability, and why there are none."""
    trips, _, unanswered = read_trajectories(traj, predictor.basis.space.clock, predictor.basis.region)
    is_known = unanswered == Problem.NONE
    ranking = predictor.rank(trips, read_objects(object_id)[is_known], GOALS)
    goals = np.zeros((len(traj), ranking.cell.shape[1], 3))
    is_ranked = np.logical_and.accumulate(ranking.cell != NO_CELL, axis=1)
    goals[is_known] = np.where(is_ranked[..., None], np.dstack([ranking.lon, ranking.lat, ranking.probability]), 0)
    unanswered[is_known] = np.where(is_ranked[:, 0], Problem.NONE, Problem.NO_MATCH)
    return goals[problems == Problem.NONE], unanswered[problems == Problem.NONE]
