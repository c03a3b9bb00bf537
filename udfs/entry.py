"""The steps that every entry kernel shares.

An entry kernel is the whole of one SQL function for one method: from raw buffers of fixes to finished rows. It calls
`begin_ranking` or `begin_arrivals`, then the method, then the matching `finish_…`. It allocates nothing, so its caller
hands it a batch with all the memory that it needs, and only copies buffers in and out.
"""

import math
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.answers import (
    NO_CELL,
    Arrivals,
    Ranking,
    empty_arrivals,
    empty_ranking,
    slice_arrivals,
    slice_ranking,
)
from stpme_db.udfs.clock import SECOND, Clock
from stpme_db.udfs.errors import Problem
from stpme_db.udfs.grid import Places
from stpme_db.udfs.hashing import object_key
from stpme_db.udfs.jit import Bytes, Ints, Records, inner_kernel
from stpme_db.udfs.trajectories import NO_TIME, Scratch, Trajectories, all_clean, clean_into, empty_scratch, to_utc

# The finished rows, with the fields of the SQL functions in their order. `problem` is a Problem, and times are
# microseconds since 1970 in UTC. NULL is NaN in a float, and NULL_INTEGER in a 64-bit integer.
RANKED_ROW = np.dtype(
    [
        ("rank", "i4"),
        ("cell_id", "i8"),
        ("lon", "f8"),
        ("lat", "f8"),
        ("probability", "f8"),
        ("arrival_ts", "i8"),
        ("problem", "u1"),
        ("earliest", "i8"),
        ("latest", "i8"),
    ],
    align=True,
)
ARRIVAL_ROW = np.dtype(
    [
        ("lon", "f8"),
        ("lat", "f8"),
        ("radius_m", "f8"),
        ("ts", "i8"),
        ("earliest", "i8"),
        ("latest", "i8"),
        ("problem", "u1"),
        ("arrived", "f8"),
    ],
    align=True,
)
NULL_INTEGER = NO_TIME


class Queries(NamedTuple):
    """The arguments of a function as the user gave them, one query for each trajectory. The arrays are read-only."""

    trajectories: Trajectories  # not yet cleaned; a NULL is NO_TIME or NaN
    wall_clock: bool  # whether the times have no zone, and so are the model's local time
    object_offsets: Ints  # the object_id of query i is the bytes `object_offsets[i]` to `object_offsets[i + 1]`
    object_texts: Bytes  # UTF-8; a NULL is no text


class Scope(NamedTuple):
    """What the shared steps need to know of a model."""

    clock: Clock
    region: Ints
    places: Places  # of the grid whose cells are ranked


class RankingBatch(NamedTuple):
    """One call of predict_destination or predict_next_cell. Query i gets the `rows` from `offsets[i]` to the next."""

    queries: Queries
    scratch: Scratch
    objects: Ints
    ranking: Ranking
    offsets: Ints
    rows: Records


class ArrivalBatch(NamedTuple):
    """One call of estimate_arrival. Each query gets one of the `rows`."""

    queries: Queries
    scratch: Scratch
    objects: Ints
    arrivals: Arrivals
    rows: Records


def ranking_batch(queries: Queries, k: int) -> RankingBatch:
    """`k` is from 1 to the number of cells."""
    count, scratch = len(queries.object_offsets) - 1, empty_scratch(queries.trajectories)
    offsets, rows = np.empty(count + 1, np.int64), np.empty(count * k, RANKED_ROW)
    return RankingBatch(queries, scratch, np.empty(count, np.int64), empty_ranking(count, k), offsets, rows)


def arrival_batch(queries: Queries) -> ArrivalBatch:
    count, scratch = len(queries.object_offsets) - 1, empty_scratch(queries.trajectories)
    return ArrivalBatch(
        queries, scratch, np.empty(count, np.int64), empty_arrivals(count), np.empty(count, ARRIVAL_ROW)
    )


@inner_kernel
def _answerable(scope: Scope, queries: Queries, scratch: Scratch, objects: Ints) -> Trajectories:
    """The clean trajectories within the region. Their objects' keys go to `objects`, and every problem to `scratch`.

    Fixes that need no cleaning are not copied.
    """
    offsets, ts, lon, lat = queries.trajectories
    kept, problems = scratch.kept, scratch.problems
    if queries.wall_clock:
        to_utc(scope.clock, queries.trajectories.ts, kept.ts)
        ts = kept.ts
    given = Trajectories(offsets, ts, lon, lat)
    is_clean = all_clean(given, scope.region)
    if not is_clean:
        count = clean_into(given, scope.region, scratch)
        offsets, ts, lon, lat = kept.offsets[: count + 1], kept.ts, kept.lon, kept.lat
    trip = 0
    for query in range(len(problems)):
        if is_clean:
            problems[query] = Problem.NONE
        if problems[query] == Problem.NONE:
            start, stop = queries.object_offsets[query], queries.object_offsets[query + 1]
            objects[trip] = object_key(queries.object_texts[start:stop])
            trip += 1
    return Trajectories(offsets, ts, lon, lat)


@inner_kernel
def begin_ranking(scope: Scope, batch: RankingBatch) -> tuple[Trajectories, Ints, Ranking]:
    """The trajectories that can be answered, a key for each one's object, and the arrays for the method to fill."""
    trips = _answerable(scope, batch.queries, batch.scratch, batch.objects)
    count = len(trips.offsets) - 1
    return trips, batch.objects[:count], slice_ranking(batch.ranking, 0, count)


@inner_kernel
def begin_arrivals(scope: Scope, batch: ArrivalBatch) -> tuple[Trajectories, Ints, Arrivals]:
    """As `begin_ranking`."""
    trips = _answerable(scope, batch.queries, batch.scratch, batch.objects)
    count = len(trips.offsets) - 1
    return trips, batch.objects[:count], slice_arrivals(batch.arrivals, 0, count)


@inner_kernel
def _time_after(ts: int, seconds: float) -> int:
    """Seconds are rounded up, since finer times would only look exact."""
    return ts + math.ceil(seconds) * SECOND if math.isfinite(seconds) else NULL_INTEGER


@inner_kernel
def finish_ranking(scope: Scope, trips: Trajectories, batch: RankingBatch) -> None:
    """Write a row for each ranked cell, or one with the problem. A cell's mean stands in for a missing point."""
    ranking, places, problems = batch.ranking, scope.places, batch.scratch.problems
    trip = written = batch.offsets[0] = 0
    for query in range(len(problems)):
        problem, ranks = int(problems[query]), 0
        if problem == Problem.NONE:
            now = trips.ts[trips.offsets[trip + 1] - 1]
            while ranks < ranking.cell.shape[1] and ranking.cell[trip, ranks] != NO_CELL:
                row, cell, lon = batch.rows[written + ranks], ranking.cell[trip, ranks], ranking.lon[trip, ranks]
                row["rank"], row["cell_id"], row["problem"] = ranks + 1, places.cell_id[cell], 0
                row["lon"] = places.lon[cell] if math.isnan(lon) else lon
                row["lat"] = places.lat[cell] if math.isnan(lon) else ranking.lat[trip, ranks]
                row["probability"] = ranking.probability[trip, ranks]
                row["arrival_ts"] = _time_after(now, ranking.seconds[trip, ranks])
                row["earliest"] = _time_after(now, ranking.earliest_s[trip, ranks])
                row["latest"] = _time_after(now, ranking.latest_s[trip, ranks])
                ranks += 1
            trip, problem = trip + 1, Problem.NO_MATCH.value
        if ranks == 0:
            row, ranks = batch.rows[written], 1
            row["rank"], row["problem"] = 1, problem
            row["lon"] = row["lat"] = row["probability"] = math.nan
            row["cell_id"] = row["arrival_ts"] = row["earliest"] = row["latest"] = NULL_INTEGER
        written += ranks
        batch.offsets[query + 1] = written


@inner_kernel
def finish_arrivals(trips: Trajectories, batch: ArrivalBatch) -> None:
    """Write each query's row: its answer, or its problem."""
    arrivals, problems, trip = batch.arrivals, batch.scratch.problems, -1
    for query in range(len(problems)):
        row, problem = batch.rows[query], int(problems[query])
        if problem == Problem.NONE:
            trip += 1
            if math.isnan(arrivals.lon[trip]):
                problem = Problem.NO_MATCH.value
        row["problem"] = problem
        if problem == Problem.NONE:
            now = trips.ts[trips.offsets[trip + 1] - 1]
            row["lon"], row["lat"], row["radius_m"] = arrivals.lon[trip], arrivals.lat[trip], arrivals.radius_m[trip]
            row["ts"] = _time_after(now, arrivals.seconds[trip])
            row["earliest"] = _time_after(now, arrivals.earliest_s[trip])
            row["latest"] = _time_after(now, arrivals.latest_s[trip])
            row["arrived"] = arrivals.arrived[trip]
        else:
            row["lon"] = row["lat"] = row["radius_m"] = row["arrived"] = math.nan
            row["ts"] = row["earliest"] = row["latest"] = NULL_INTEGER
