"""The options of the CALLs for roads."""

from typing import Annotated

from msgspec import Meta, Struct

from stpme_db.options import ModelName, TripsTable

RoadsTimeZone = Annotated[str, Meta(description="An IANA time zone. By default, the model's or that of the place.")]


class LoadRoadsOptions(Struct, frozen=True):
    """Store a road network under a model's name, in place of any there and of what was learnt on it."""

    source: Annotated[str | list[str], Meta(description="OpenStreetMap PBF or XML, or a table or Parquet of edges.")]
    model: ModelName = "default"
    timezone: RoadsTimeZone | None = None


class TrainRoadsOptions(Struct, frozen=True):
    """Learn turn probabilities and speeds on a model's road network from a table of trips."""

    source: TripsTable = "trips"
    model: ModelName = "default"
    timezone: RoadsTimeZone | None = None
    max_fixes: Annotated[int, Meta(ge=1000, description="Learn from a sample of this many fixes.")] = 4_000_000
