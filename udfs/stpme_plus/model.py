"""A model in memory, and its predictions."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.jit import Floats, Ints, Records
from stpme_db.udfs.stpme_plus.approach import approach_features, read_approaches
from stpme_db.udfs.stpme_plus.arrival import Margins, read_arrivals
from stpme_db.udfs.stpme_plus.destination import candidates_of, work_space
from stpme_db.udfs.stpme_plus.features import Features, Setting, features_of
from stpme_db.udfs.stpme_plus.history import PastTrips, history_of, spans_of
from stpme_db.udfs.stpme_plus.network import Network, run
from stpme_db.udfs.stpme_plus.readout import Blend, blend_in, medians_of, places_of, rank_cells
from stpme_db.udfs.trajectories import Trajectories

SLICE_VALUES = 2**18  # a slice of a batch has about this many outputs, so that its arrays stay in the cache

Answers = TypeVar("Answers", Arrivals, Ranking)


class Networks(NamedTuple):
    arrival: Network
    destination: Network
    approach: Network


class Calibration(NamedTuple):
    margins: Margins = Margins()
    unknown: Blend = Blend()  # for an object without past trips
    known: Blend = Blend()


class Model:
    def __init__(
        self, setting: Setting, ends: Records, past: PastTrips, networks: Networks, calibration: Calibration
    ) -> None:
        self.setting, self.ends, self.past = setting, ends, past
        self.networks, self.calibration = networks, calibration
        self._history = history_of(past, setting.space.clock)
        self.candidates = candidates_of(ends, self._history, setting.scales.trip_m)
        self._places = places_of(ends, past, setting.scales.trip_m)

    def rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        values = len(self.ends) + 128 * (1 + ranking.cell.shape[1])
        _in_slices(self._rank, values, trajectories, objects, ranking)

    def arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        _in_slices(self._arrive, len(self.ends) + 128, trajectories, objects, arrivals)

    def aim(self, features: Features, margins: Margins, arrivals: Arrivals) -> None:
        """Fill in the arrival network's own answers."""
        outputs = run(self.networks.arrival, features.inputs, features.contexts)
        read_arrivals(self.setting.scales, margins, features.situations, outputs, arrivals)

    def medians(self, features: Features, spans: Ints) -> Floats:
        outputs = run(self.networks.destination, features.inputs, features.contexts)
        return medians_of(self.candidates, self._places, features.situations, spans, outputs)

    def _arrive(self, trajectories: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
        features, (margins, unknown, known) = features_of(self.setting, trajectories), self.calibration
        self.aim(features, margins, arrivals)
        if unknown.trust or known.trust:
            spans = spans_of(self._history, objects)
            blend_in(unknown, known, spans, self.medians(features, spans), arrivals)

    def _rank(self, trajectories: Trajectories, objects: Ints, ranking: Ranking) -> None:
        features, scales = features_of(self.setting, trajectories), self.setting.scales
        outputs = run(self.networks.destination, features.inputs, features.contexts)
        spans, own = spans_of(self._history, objects), np.empty(ranking.cell.shape)
        rank_cells(self.candidates, features.situations, spans, outputs, work_space(self.candidates), own, ranking)
        outputs = run(self.networks.approach, *approach_features(scales, self.ends, features, ranking.cell))
        read_approaches(scales.trip_s, self.ends, features.situations, outputs, own, ranking)


def _in_slices(
    fill: Callable[[Trajectories, Ints, Answers], None],
    values: int,
    trajectories: Trajectories,
    objects: Ints,
    answers: Answers,
) -> None:
    """Fill in the answers a slice at a time, given how many values a trip takes."""
    size = max(SLICE_VALUES // values, 1)
    if len(objects) <= size:
        fill(trajectories, objects, answers)
        return
    for start in range(0, len(objects), size):
        rows, offsets = slice(start, start + size), trajectories.offsets[start : start + size + 1]
        fill(trajectories._replace(offsets=offsets), objects[rows], _rows_of(answers, rows))


def _rows_of(answers: Any, rows: slice) -> Any:
    return answers._make(field[rows] for field in answers)
