"""A model in memory, and its predictions: a block of trips at a time, so that all between stays in the cache."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import Arrivals, Ranking, slice_arrivals, slice_ranking
from stpme_db.udfs.grid import Places
from stpme_db.udfs.jit import Float32s, Floats, Int32s, Ints, Records, inner_kernel
from stpme_db.udfs.stpme_plus.approach import describe_approaches, empty_approaches, read_approaches
from stpme_db.udfs.stpme_plus.arrival import Margins, read_arrivals
from stpme_db.udfs.stpme_plus.destination import Candidates, candidates_of, work_space
from stpme_db.udfs.stpme_plus.features import Features, Setting, describe, empty_features
from stpme_db.udfs.stpme_plus.history import History, PastTrips, find_spans, history_of
from stpme_db.udfs.stpme_plus.network import Layers, Network, empty_layers, forward
from stpme_db.udfs.stpme_plus.readout import (
    Blend,
    Medians,
    blend_in,
    empty_medians,
    find_medians,
    places_of,
    rank_cells,
)
from stpme_db.udfs.trajectories import Trajectories

BLOCK = 32  # trips
PAIRS = 5 * BLOCK  # of a trip and a ranked cell; a larger k makes the block smaller


class Networks(NamedTuple):
    arrival: Network
    destination: Network
    approach: Network


class Calibration(NamedTuple):
    margins: Margins = Margins()
    unknown: Blend = Blend()  # for an object without past trips
    known: Blend = Blend()


class Model(NamedTuple):
    setting: Setting
    ends: Records  # the destination cells
    history: History
    candidates: Candidates
    places: Places  # of the candidates
    networks: Networks
    calibration: Calibration


class Work(NamedTuple):
    """Room for a block, which one thread uses at a time."""

    features: Features
    spans: Ints
    arrival: Layers
    destination: Layers
    chances: Float32s
    medians: Medians
    own: Floats
    pair_inputs: Float32s
    pair_contexts: Int32s
    approach: Layers


def model_of(setting: Setting, ends: Records, past: PastTrips, networks: Networks, calibration: Calibration) -> Model:
    history, trip_m = history_of(past, setting.space.clock), setting.scales.trip_m
    candidates, places = candidates_of(ends, history, trip_m), places_of(ends, past, trip_m)
    return Model(setting, ends, history, candidates, places, networks, calibration)


def new_work(model: Model) -> Work:
    (arrival, destination, approach), pairs = model.networks, max(PAIRS, len(model.ends))
    return Work(
        empty_features(BLOCK),
        np.empty((BLOCK, 2), np.int64),
        empty_layers(arrival, BLOCK),
        empty_layers(destination, BLOCK),
        work_space(model.candidates),
        empty_medians(model.candidates, BLOCK),
        np.empty((BLOCK, len(model.ends))),
        *empty_approaches(pairs),
        empty_layers(approach, pairs),
    )


@inner_kernel
def _features_of(setting: Setting, trips: Trajectories, at: slice, room: Features) -> Features:
    features = Features(room.inputs[: at.stop - at.start], room.contexts, room.situations)
    describe(setting, Trajectories(trips.offsets[at.start : at.stop + 1], trips.ts, trips.lon, trips.lat), features)
    return features


@inner_kernel
def rank(model: Model, work: Work, trips: Trajectories, objects: Ints, ranking: Ranking) -> None:
    scales = model.setting.scales
    block = min(BLOCK, len(work.pair_inputs) // ranking.cell.shape[1])
    for start in range(0, len(objects), block):
        at = slice(start, min(start + block, len(objects)))
        rows = slice_ranking(ranking, at.start, at.stop)
        features = _features_of(model.setting, trips, at, work.features)
        find_spans(model.history, objects[at], work.spans)
        forward(model.networks.destination, features.inputs, features.contexts, work.destination)
        scores = work.destination.last
        rank_cells(model.candidates, features.situations, work.spans, scores, work.chances, work.own, rows)
        describe_approaches(scales.trip_m, model.ends, features, rows.cell, work.pair_inputs, work.pair_contexts)
        forward(model.networks.approach, work.pair_inputs[: rows.cell.size], work.pair_contexts, work.approach)
        read_approaches(scales.trip_s, model.ends, features.situations, work.approach.last, work.own, rows)


@inner_kernel
def arrive(model: Model, work: Work, trips: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
    margins, unknown, known = model.calibration
    for start in range(0, len(objects), BLOCK):
        at = slice(start, min(start + BLOCK, len(objects)))
        rows = slice_arrivals(arrivals, at.start, at.stop)
        features = _features_of(model.setting, trips, at, work.features)
        forward(model.networks.arrival, features.inputs, features.contexts, work.arrival)
        read_arrivals(model.setting.scales, margins, features.situations, work.arrival.last, rows)
        if unknown.trust or known.trust:
            find_spans(model.history, objects[at], work.spans)
            forward(model.networks.destination, features.inputs, features.contexts, work.destination)
            scores = work.destination.last[: len(rows.lon)]
            find_medians(model.candidates, model.places, features.situations, work.spans, scores, work.medians)
            blend_in(unknown, known, work.spans, work.medians.points, rows)
