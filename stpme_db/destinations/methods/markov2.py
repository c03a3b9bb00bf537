"""The second-order Markov model, 2-MM: STP-ME with no timeslots, no entropies and no synthesis."""

import msgspec

from stpme_db.destinations.methods.stpme import Stpme
from stpme_db.destinations.stages import Training

PLAIN = {"timeslots": 0, "location_entropy": False, "synthesis": False, "regular_trips": None}


class Markov2(Stpme):
    @classmethod
    def fit(cls, training: Training) -> None:
        training.options = msgspec.structs.replace(training.options, **PLAIN)
        training.settings |= PLAIN
        super().fit(training)


METHOD = Markov2
