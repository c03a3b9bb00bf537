"""Ranked rows and estimates for clean trajectories, a block at a time."""

import math

from stpme_db.udfs.answers import Arrivals, Ranking, slice_arrivals, slice_ranking
from stpme_db.udfs.geo import METRES_PER_DEGREE, wrap_lon
from stpme_db.udfs.hashing import NO_OBJECT
from stpme_db.udfs.jit import Float32s, Floats, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import LANES, Lanes, load, store, total
from stpme_db.udfs.stpme_plus.approach import describe_approaches
from stpme_db.udfs.stpme_plus.arrival import point_of
from stpme_db.udfs.stpme_plus.destination import candidates_of
from stpme_db.udfs.stpme_plus.features import Features, describe
from stpme_db.udfs.stpme_plus.history import find_spans
from stpme_db.udfs.stpme_plus.layout import OUTPUT, Calibration, Margins, Model, Record, Scales
from stpme_db.udfs.stpme_plus.model import BLOCK, Work
from stpme_db.udfs.stpme_plus.neighbours import VOTE, VOTE_ROWS, ask_neighbours
from stpme_db.udfs.stpme_plus.network import forward
from stpme_db.udfs.stpme_plus.readout import Scores, blend_in, find_medians, rank_cells, sharpened
from stpme_db.udfs.stpme_plus.simd_math import where_equal
from stpme_db.udfs.stpme_plus.time_left import (
    MIXTURE,
    TAIL,
    Times,
    between,
    put_part,
    time_left_of,
    times_of,
    times_of_mixture,
)
from stpme_db.udfs.trajectories import Trajectories

LIKELY, NEAR_CERTAIN = 0.5, 0.8  # between these probabilities, the first row's times become the estimate's
MAYBE_OVER, LIKELY_OVER = 0.4, 0.6  # and between these chances of being over, the estimate's point becomes the last fix


@inner_kernel
def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


@inner_kernel
def _describe_block(model: Model, work: Work, trips: Trajectories, at: slice) -> tuple[Trajectories, Features]:
    block = Trajectories(trips.offsets[at.start : at.stop + 1], trips.ts, trips.lon, trips.lat)
    features = Features(work.features.inputs[: at.stop - at.start], work.features.contexts, work.features.situations)
    describe(model.setting, block, features)
    return block, features


@inner_kernel
def _score_candidates(model: Model, work: Work, block: Trajectories, features: Features, objects: Ints) -> Scores:
    calibration, known = model.calibration, work.objects[: len(objects)]
    for trip in range(len(objects)):
        known[trip] = objects[trip] if calibration.uses_objects else NO_OBJECT
    find_spans(model.history, known, work.spans)
    forward(model.networks.destination, features.inputs, features.contexts, work.destination)
    if calibration.neighbour_share:
        ask_neighbours(model, block, features.inputs, known, work.neighbours, work.votes)
    return Scores(features.situations, work.spans, work.destination.last, work.votes)


@inner_kernel
def _approach(model: Model, work: Work, features: Features, cells: Ints) -> None:
    """Run the approach network for each trip with each of its row of cells."""
    describe_approaches(model.setting.scales.trip_m, model.ends, features, cells, work.pair_inputs, work.pair_contexts)
    forward(model.networks.approach, work.pair_inputs[: cells.size], work.pair_contexts, work.approach)


@inner_kernel
def _put_votes(mixture: Float32s, votes: Float32s, weights: Lanes) -> None:
    """Make the neighbours, with these weights, the second half of a mixture."""
    store(mixture, MIXTURE.weight, LANES, weights)
    store(mixture, MIXTURE.arrived, LANES, load(votes, VOTE.arrived, 0))
    store(mixture, MIXTURE.log_s, LANES, load(votes, VOTE.log_s, 0))
    store(mixture, MIXTURE.early_steepness, LANES, load(votes, VOTE.steepness, 0))
    store(mixture, MIXTURE.late_steepness, LANES, load(votes, VOTE.steepness, 0))


@inner_kernel
def _earliest_s(times: Times, scales: Scales, now: Record) -> float:
    """A vehicle that may be waiting at its trip's end may have arrived as soon as it came to rest."""
    return -min(now["standing_s"], 2 * scales.wait_s) if times.arrived >= TAIL else times.earliest_s


@kernel
def rank(model: Model, work: Work, trips: Trajectories, objects: Ints, ranking: Ranking) -> None:
    """Fill in the likeliest cells of each trip, with a point and times for each."""
    sharpness, stray_share = model.calibration.sharpness, model.calibration.stray_share
    size = min(BLOCK, len(work.pair_inputs) // ranking.cell.shape[1])
    for start in range(0, len(objects), size):
        at = slice(start, min(start + size, len(objects)))
        rows = slice_ranking(ranking, at.start, at.stop)
        block, features = _describe_block(model, work, trips, at)
        scores = _score_candidates(model, work, block, features, objects[at])
        rank_cells(candidates_of(model), scores, sharpness, work.chances, work.exact, work.totals, rows)
        _approach(model, work, features, rows.cell)
        _place_rows(model.ends, features.situations, work.approach.last, work.exact, rows)
        _time_rows(model, work, scores.votes, work.approach.last, rows)
        for trip in range(len(rows.cell)):
            for rank in range(rows.cell.shape[1]):
                probability = sharpened(rows.probability[trip, rank], sharpness) / work.totals[trip]
                rows.probability[trip, rank] = probability + stray_share * (1 / len(model.ends) - probability)


@inner_kernel
def _place_rows(ends: Records, situations: Records, outputs: Float32s, exact: Floats, rows: Ranking) -> None:
    """Add to each row's pull from exact ends the approach network's point, for the rest of its probability."""
    for trip in range(len(rows.cell)):
        for rank in range(rows.cell.shape[1]):
            pair, end = trip * rows.cell.shape[1] + rank, ends[rows.cell[trip, rank]]
            unit_m = (1 - exact[trip, rank]) * end["unit_m"]
            lon = end["lon"] + rows.lon[trip, rank] + outputs[pair, OUTPUT.x] * unit_m / situations[trip]["metres_east"]
            lat = end["lat"] + rows.lat[trip, rank] + outputs[pair, OUTPUT.y] * unit_m / METRES_PER_DEGREE
            rows.lon[trip, rank] = min(max(lon, end["min_lon"] + 1e-9), end["max_lon"] - 1e-9)
            rows.lat[trip, rank] = min(max(lat, end["min_lat"] + 1e-9), end["max_lat"] - 1e-9)


@inner_kernel
def _time_rows(model: Model, work: Work, all_votes: Float32s, outputs: Float32s, rows: Ranking) -> None:
    """A row's times are the approach network's, mixed with those of the neighbours that ended in its cell."""
    calibration, scales, mixture, features = model.calibration, model.setting.scales, work.mixture, work.features
    log_unit_s, by_the_clock, stretch = (
        math.log(scales.trip_s / 2),
        calibration.is_by_the_clock,
        calibration.row_time_stretch,
    )
    store(mixture, MIXTURE.weight, 0, 0.0)
    for trip in range(len(rows.cell)):
        votes = all_votes[trip * VOTE_ROWS :]
        for rank in range(rows.cell.shape[1]):
            left = time_left_of(
                outputs, trip * rows.cell.shape[1] + rank, log_unit_s, Margins(1.0, 1.0, 1.0), by_the_clock
            )
            probability, voted = rows.probability[trip, rank], 0.0
            if len(votes):
                weights = where_equal(load(votes, VOTE.cell, 0), rows.cell[trip, rank], load(votes, VOTE.weight, 0))
                _put_votes(mixture, votes, weights)
                voted = total(weights)
                put_part(mixture, 0, max(probability - voted, 0.0), left)
            times = times_of_mixture(mixture, stretch) if voted > 0.02 * probability else times_of(left, stretch)
            if by_the_clock and probability > LIKELY and calibration.candidate_time_share < 1:
                forward(
                    model.networks.arrival, features.inputs[trip : trip + 1], features.contexts[trip:], work.arrival
                )
                share = (1 - calibration.candidate_time_share) * _ramp(probability, LIKELY, NEAR_CERTAIN)
                times = between(times, _direct_times(calibration, log_unit_s, work.arrival.last, 0), share)
            rows.seconds[trip, rank] = times.seconds
            rows.earliest_s[trip, rank] = (
                _earliest_s(times, scales, features.situations[trip]) if by_the_clock else math.nan
            )
            rows.latest_s[trip, rank] = times.latest_s if by_the_clock else math.nan


@inner_kernel
def _direct_times(calibration: Calibration, log_unit_s: float, outputs: Float32s, trip: int) -> Times:
    """The arrival network's."""
    left = time_left_of(outputs, trip, log_unit_s, calibration.margins, calibration.is_by_the_clock)
    return times_of(left, calibration.time_stretch)


@inner_kernel
def _candidate_times(model: Model, work: Work, all_votes: Float32s, trip: int) -> Times:
    """Those of the neighbours, mixed with those of the likeliest cells, which stand for all cells."""
    mixture, votes, chances = work.mixture, all_votes[trip * VOTE_ROWS :], work.timed_chances[trip]
    log_unit_s, unvoted, timed = math.log(model.setting.scales.trip_s / 2), 1.0, 0.0
    if len(votes):
        _put_votes(mixture, votes, load(votes, VOTE.weight, 0))
        unvoted = max(1 - total(load(votes, VOTE.weight, 0)), 0.0)
    for chance in chances:
        timed += chance
    for rank in range(len(chances)):
        left = time_left_of(work.approach.last, trip * len(chances) + rank, log_unit_s, Margins(1.0, 1.0, 1.0), True)
        put_part(mixture, rank, chances[rank] * unvoted / timed, left)
    return times_of_mixture(mixture, model.calibration.time_stretch)


@kernel
def arrive(model: Model, work: Work, trips: Trajectories, objects: Ints, arrivals: Arrivals) -> None:
    """Fill in each trip's estimate: the arrival network's, mixed with the candidates' where those help."""
    calibration = model.calibration
    scales, time_share, votes = model.setting.scales, calibration.candidate_time_share, work.votes
    log_unit_s, outputs = math.log(scales.trip_s / 2), work.arrival.last
    for start in range(0, len(objects), BLOCK):
        at = slice(start, min(start + BLOCK, len(objects)))
        rows = slice_arrivals(arrivals, at.start, at.stop)
        block, features = _describe_block(model, work, trips, at)
        forward(model.networks.arrival, features.inputs, features.contexts, work.arrival)
        for trip in range(len(rows.lon)):
            rows.lon[trip], rows.lat[trip], radius = point_of(outputs, trip, features.situations[trip], scales.trip_m)
            rows.radius_m[trip] = calibration.margins.radius * radius
        if calibration.unknown.trust or calibration.known.trust or time_share:
            scores, cells = (
                _score_candidates(model, work, block, features, objects[at]),
                work.timed_cells[: len(rows.lon)],
            )
            find_medians(
                candidates_of(model), model.places, scores, work.chances, work.medians, cells, work.timed_chances
            )
            blend_in(calibration.unknown, calibration.known, work.spans, work.medians.points, rows)
            if time_share:
                _approach(model, work, features, cells)
        for trip in range(len(rows.lon)):
            now, times = features.situations[trip], _direct_times(calibration, log_unit_s, outputs, trip)
            if time_share:
                times = between(times, _candidate_times(model, work, votes, trip), time_share)
            rows.seconds[trip], rows.latest_s[trip] = times.seconds, times.latest_s
            rows.earliest_s[trip] = _earliest_s(times, scales, now)
            rows.arrived[trip] = times.arrived if calibration.is_by_the_clock else math.nan
            if times.arrived > MAYBE_OVER:
                share = _ramp(times.arrived, MAYBE_OVER, LIKELY_OVER)
                rows.lon[trip] = wrap_lon(rows.lon[trip] + share * wrap_lon(now["lon"] - rows.lon[trip]))
                rows.lat[trip] += share * (now["lat"] - rows.lat[trip])
