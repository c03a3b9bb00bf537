"""From the destination network's outputs to the likeliest cells, or to the point with the least expected miss."""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import Arrivals, Ranking
from stpme_db.udfs.geo import wrap_lon
from stpme_db.udfs.grid import Places
from stpme_db.udfs.jit import Float32s, Floats, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.jit.lanes import LANES, largest, load, maximum, repeat, total, where_positive
from stpme_db.udfs.least_miss import least_miss
from stpme_db.udfs.stpme_plus.destination import CHANCES, COUNTING, LAT, LON, Candidates, weigh, work_space
from stpme_db.udfs.stpme_plus.history import CELL, PastTrips

NEGLIGIBLE = 0.25  # of the mean chance: a candidate with less is left out of the median


class Blend(NamedTuple):
    """How the destination network's point is mixed into the arrival network's."""

    trust: float = 0.0  # its weight against the other's, where their radii are equal
    margin: float = 1.0  # a factor on the mixed radius


class Medians(NamedTuple):
    """For each trip, (lon, lat, radius_m) of the point with the least expected miss; and room to find it."""

    points: Floats
    work: Float32s
    listed: Ints
    chances: Floats


def places_of(ends: Records, past: PastTrips, trip_m: float) -> Places:
    """Where each candidate is: the cells, padded as in Candidates, and then all past ends."""
    padding, spread_m = np.zeros(-len(ends) % LANES), np.full(len(past.cell), trip_m / 40)
    return Places(
        ends["cell_id"].copy(),
        np.concatenate([ends["lon"], padding, past.end_lon]),
        np.concatenate([ends["lat"], padding, past.end_lat]),
        np.concatenate([ends["spread_m"], padding, spread_m]),
    )


@kernel
def rank_cells(
    candidates: Candidates,
    situations: Records,
    spans: Ints,
    outputs: Float32s,
    work: Float32s,
    own: Floats,
    ranking: Ranking,
) -> None:
    """Fill in cells and probabilities, and in `own` the share of each that the object's past ends hold.

    A row's lon and lat are left as the pull of those ends, in degrees from where trips in the cell typically end.
    """
    (cells, past_cells, facts, _), size = candidates, candidates.cells.shape[1]
    for trip in range(len(ranking.cell)):
        start, count = spans[trip, 0], spans[trip, 1] - spans[trip, 0]
        weigh(candidates, situations[trip], start, count, outputs, trip, work)
        for past in range(count):
            work[CHANCES, np.uint32(past_cells[start + past])] += work[CHANCES, size + past]
        for rank in range(ranking.cell.shape[1]):
            cell = _likeliest(work, size)
            chance, work[CHANCES, cell] = work[CHANCES, cell], 0
            shares, east, north = repeat(0), repeat(0), repeat(0)
            for past in range(0, count, LANES):
                apart = load(facts, CELL, start + past) - cell
                share = where_positive(0.5 - apart * apart, load(work, CHANCES, size + past))
                shares += share
                east += share * (load(facts, LON, start + past) - cells[LON, cell])
                north += share * (load(facts, LAT, start + past) - cells[LAT, cell])
            ranking.cell[trip, rank], ranking.probability[trip, rank] = cell, chance
            ranking.lon[trip, rank], ranking.lat[trip, rank] = total(east) / chance, total(north) / chance
            own[trip, rank] = total(shares) / chance


@inner_kernel
def _likeliest(work: Float32s, size: int) -> int:
    """The first of the cells with the greatest chance."""
    tops, firsts = repeat(0), repeat(-size)
    for cell in range(0, size, LANES):
        tops = maximum(tops, load(work, CHANCES, cell))
    top = largest(tops)
    for cell in range(0, size, LANES):
        firsts = maximum(firsts, where_positive(top - load(work, CHANCES, cell), -size) - load(COUNTING, 0, 0) - cell)
    return min(-int(largest(firsts)), size - 1)


def empty_medians(candidates: Candidates, trips: int) -> Medians:
    work = work_space(candidates)
    return Medians(np.empty((trips, 3)), work, np.empty(work.shape[1], np.int64), np.empty(work.shape[1]))


@kernel
def find_medians(
    candidates: Candidates, places: Places, situations: Records, spans: Ints, outputs: Float32s, medians: Medians
) -> None:
    (points, work, listed, chances), size = medians, candidates.cells.shape[1]
    for trip in range(len(outputs)):
        start, count = spans[trip, 0], 0
        columns = weigh(candidates, situations[trip], start, spans[trip, 1] - start, outputs, trip, work)
        for column in range(columns):
            listed[count], chances[count] = column + start * (column >= size), work[CHANCES, column]
            count += work[CHANCES, column] * columns > NEGLIGIBLE
        points[trip, 0], points[trip, 1], points[trip, 2] = least_miss(places, listed[:count], chances, work)


@kernel
def blend_in(unknown: Blend, known: Blend, spans: Ints, medians: Floats, arrivals: Arrivals) -> None:
    """Move each arrival towards its median, the more so the smaller that one's radius is."""
    for trip in range(len(arrivals.lon)):
        trust, margin = known if spans[trip, 1] > spans[trip, 0] else unknown
        lon, lat, radius_m = arrivals.lon[trip], arrivals.lat[trip], arrivals.radius_m[trip]
        share = trust * radius_m * radius_m / (trust * radius_m * radius_m + medians[trip, 2] * medians[trip, 2])
        arrivals.lon[trip] = wrap_lon(lon + share * wrap_lon(medians[trip, 0] - lon))
        arrivals.lat[trip] = lat + share * (medians[trip, 1] - lat)
        arrivals.radius_m[trip] = margin * (radius_m + share * (medians[trip, 2] - radius_m))
