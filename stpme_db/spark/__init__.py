"""Training on a Spark DataFrame, and scoring one. Needs the extra `spark`, here and on the executors."""

from stpme_db.spark.scoring import estimate_arrival, match_route, predict_destination, predict_route, score
from stpme_db.spark.training import train_model

__all__ = ["estimate_arrival", "match_route", "predict_destination", "predict_route", "score", "train_model"]
