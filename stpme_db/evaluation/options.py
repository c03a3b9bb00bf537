"""The options of CALL evaluate_model."""

from typing import Annotated

from msgspec import Meta, Struct

from stpme_db.options import ModelName, TripsTable

USUAL_HOLDOUT = 0.2


class EvaluateOptions(Struct, frozen=True):
    """Cut finished trips short, predict where and when they end, and score that beside a guess of the last fix."""

    source: TripsTable = "trips"
    model: ModelName = "default"
    holdout: (
        Annotated[
            float,
            Meta(gt=0, lt=1, description="Score this share of the trips, the latest, after training on the rest."),
        ]
        | None
    ) = None
    method: Annotated[str, Meta(description="Train and score this method, not the model's.")] | None = None
    compare: Annotated[bool, Meta(description="Train and score every method.")] = False
    k: Annotated[int, Meta(ge=1, le=1000, description="How many ranked cells hit_at_k looks at.")] = 5
    hit_m: Annotated[float, Meta(gt=0, description="A point this near the trip's end is a hit.")] = 500.0
    max_trips: Annotated[int, Meta(ge=1, description="Of more trips than this, a fixed sample is scored.")] = 100_000
