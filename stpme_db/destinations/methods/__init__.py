"""The ways of predicting a destination. Each module here is named after one, and calls its class METHOD."""

import pkgutil
from abc import ABC, abstractmethod
from importlib import import_module

from stpme_db.destinations.stages import Training
from stpme_db.destinations.tables import Basis
from stpme_db.engine.job import Job
from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import Ints
from stpme_db.udfs.trajectories import Trajectories


class Method(ABC):
    """`rank` and `arrive` get clean trajectories within the region, and a key for each one's object.

    Several threads may call them at once.
    """

    finds_points = False  # whether `rank` picks a point in each cell for the trip; if not, the cell's mean is used
    reads_records: tuple[str, ...] = ()  # those tables of one row a training trip that predicting needs

    @classmethod
    @abstractmethod
    def fit(cls, training: Training) -> None:
        """Fill the model's tables: run the shared stages, then the method's own."""

    @classmethod
    def update(cls, training: Training) -> None:
        """Add newer trips to the model's tables. The shared stages then keep the cells and add to the counts."""
        cls.fit(training)

    @abstractmethod
    def __init__(self, job: Job, basis: Basis) -> None:
        """Read the method's tables into arrays."""

    @abstractmethod
    def rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        """Fill in the likeliest cells of the grid 'destination'; k is at most their number."""

    @abstractmethod
    def arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        """Fill in the point with the least expected miss, and the time."""


def method_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def method_named(name: str) -> type[Method]:
    if name not in method_names():
        raise UsageError(f"no method named {name!r}; the methods are {', '.join(method_names())}")
    return import_module(f"{__name__}.{name}").METHOD
