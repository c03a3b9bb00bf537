"""The road model as the kernels are given it."""

from typing import NamedTuple

from stpme_db.udfs.clock import Clock
from stpme_db.udfs.jit import Float32s, Records
from stpme_db.udfs.roads.nearby import Nearby
from stpme_db.udfs.roads.network import Network

# Li et al.'s variants. All but the first leave out one part of the model, to show what it is worth.
VARIANTS = ("full", "recorded_speed", "shortest_path", "no_personalisation")
FULL, RECORDED_SPEED, SHORTEST_PATH, NO_PERSONALISATION = range(len(VARIANTS))


class Roads(NamedTuple):
    network: Network
    nearby: Nearby
    turns: Records
    trips_by_course: Float32s  # for each turn: see turns.py
    weights: Records  # see travel_time.py
    clock: Clock
    noise_m: float = 8.0  # the standard deviation of a fix, east and north alike
    trip_spread: float = 0.5  # the standard deviation of a trip's speed, as a share of the usual
    variant: int = FULL
