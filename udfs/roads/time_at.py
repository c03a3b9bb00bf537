"""`time_at`: when the vehicle passed a place, or will get there.

The place is tried in the gaps between fixes where it fits best, and after the last fix; each of those guesses
is weighted by the likelihood of the lattice with the place there.
"""

import math

import numpy as np

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.geo import METRES_PER_DEGREE, metres_per_degree_east, wrap_lon
from stpme_db.udfs.jit import Floats, Records, inner_kernel, kernel
from stpme_db.udfs.roads.goal import add_goal, drive_to_goal
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.observation import find_spots, fix_point, read_around, why_off_road
from stpme_db.udfs.roads.paths import SEED, leg_around, trace_random, usual_time
from stpme_db.udfs.roads.problems import MAX_OFF_ROAD_M, PLACE_OFF_ROAD
from stpme_db.udfs.roads.samples import NORMAL, quantile
from stpme_db.udfs.roads.search import detour_cost_per_m
from stpme_db.udfs.roads.space import Point, apart_m, dot, to_point
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.travel_time import time_quantile
from stpme_db.udfs.roads.work import GUESSES, NONE, SAMPLES, Work

# Seconds after the trajectory's last fix.
MOMENT = np.dtype([("s", "f8"), ("earliest_s", "f8"), ("latest_s", "f8"), ("problem", "u1")], align=True)

DETOUR_M, DETOUR_MPS = 200.0, 15.0  # a gap is tried if the place is no more of a detour than this allows
GUESS_MARGIN = 1.0  # a guess is skipped if its metres alone cost this much more than the best so far
PATHS = 16
FUTURE_COST = 2.0
FAR_COST, FAR_SHARE = 10.0, 0.6  # users ask about far places more often than random turns lead to them


@inner_kernel
def _add_sample(work: Work, s: float, weight: float) -> None:
    sample = work.samples[work.state[0].samples]
    sample.value, sample.weight = s, weight
    work.state[0].samples += 1


@inner_kernel
def _sample_gap(work: Work, k: int, last: int, now_s: float, weight: float) -> None:
    """Add samples of the time at the place `k` between two fixes, a few from each of some random paths.

    A vehicle is likelier to be asked about where it lingers: so a slow leg weighs more, and one usual wait is
    taken to fall at the place, half before the moment and half after.
    """
    pieces = work.pieces
    for path in range(PATHS):
        count, at = trace_random(work, last), 0
        while at < count and pieces[at].fix != k:
            at += 1
        if at == count:  # this path takes the place for an outlier
            continue
        first, end = leg_around(work, at, count)
        mean_s, variance = usual_time(work, first, end)
        start_s, wait_s = pieces[first].start_s, variance / mean_s
        taken_s = pieces[end - 1].end_s - start_s
        share = ((pieces[at].end_s - start_s) / taken_s * mean_s + wait_s / 2) / (mean_s + wait_s)
        spread = 1 / math.sqrt(share * (1 - share) * (1 + mean_s / wait_s))  # of the share's logit
        for i in range(path, SAMPLES, PATHS):
            s = start_s + taken_s / (1 + (1 / share - 1) * math.exp(-NORMAL[i] * spread))
            _add_sample(work, s - now_s, weight * (taken_s + 5) / (mean_s + 5))


@inner_kernel
def _guess(roads: Roads, work: Work, tracks: Tracks, t: int, before: int, goal: Point) -> tuple[int, float]:
    """Sample the time at the goal, if it comes right after the fix `before`. Returns any problem and the cost."""
    origin_ts = read_around(roads, work, tracks, t, before)
    problem, k, last, cost = add_goal(roads, work, (tracks.ts[before] - origin_ts) / SECOND, goal)
    if problem:
        return problem, cost
    if k == last:
        cost = FUTURE_COST + min(cost, FAR_COST + FAR_SHARE * cost)
    now_s, weight = (tracks.ts[tracks.offsets[t + 1] - 1] - origin_ts) / SECOND, math.exp(-min(max(cost, -50.0), 500.0))
    if k < last:
        _sample_gap(work, k, last, now_s, weight)
    else:
        since_s, mean_s, spread = drive_to_goal(roads, work, k)
        for i in range(SAMPLES):
            _add_sample(work, since_s - now_s + time_quantile(mean_s, spread, NORMAL[i]), weight)
    return 0, cost


@inner_kernel
def _next_gap(tracks: Tracks, t: int, lon: float, lat: float, tried: tuple[float, int]) -> tuple[float, int]:
    """The least detour to a place, and the fix before that gap, among those worse than the one last tried."""
    best, east_m, b, b_m = (math.inf, NONE), metres_per_degree_east(lat), (0.0, 0.0, 0.0), 0.0
    for i in range(tracks.offsets[t], tracks.offsets[t + 1]):  # on a flat map around the place, for speed
        a, b = b, (wrap_lon(tracks.lon[i] - lon) * east_m, (tracks.lat[i] - lat) * METRES_PER_DEGREE, 0.0)
        a_m, b_m = b_m, math.sqrt(dot(b, b))
        if i > tracks.offsets[t]:
            detour_m = a_m + b_m - apart_m(a, b)
            is_near = detour_m < DETOUR_M + DETOUR_MPS * (tracks.ts[i] - tracks.ts[i - 1]) / SECOND
            if is_near and tried < (detour_m, i - 1) < best:
                best = (detour_m, i - 1)
    return best


@inner_kernel
def _metres_cost(metres: float) -> float:
    return metres * detour_cost_per_m(metres)


@kernel
def find_times(roads: Roads, work: Work, tracks: Tracks, lon: Floats, lat: Floats, answers: Records) -> None:
    """Answer the rows that have no problem yet."""
    state = work.state[0]
    for t in range(len(answers)):
        goal, last, answer = to_point(lon[t], lat[t]), tracks.offsets[t + 1] - 1, answers[t]
        if not answer.problem and not find_spots(roads, work.candidates, goal, MAX_OFF_ROAD_M)[0]:
            answer.problem = why_off_road(roads, work, lon[t], lat[t], PLACE_OFF_ROAD)
        if answer.problem:
            continue
        state.seed, state.samples, gap, best = SEED, 0, (-1.0, NONE), math.inf
        for _ in range(GUESSES):
            gap = _next_gap(tracks, t, lon[t], lat[t], gap)
            if gap[1] == NONE or _metres_cost(gap[0]) > best + GUESS_MARGIN:
                break
            best = min(best, _guess(roads, work, tracks, t, gap[1], goal)[1])
        problem, least = 0, FUTURE_COST + _metres_cost(apart_m(fix_point(tracks, last), goal))
        if least < best + GUESS_MARGIN or not state.samples:
            problem, _ = _guess(roads, work, tracks, t, last, goal)
        if state.samples:
            answer.s = quantile(work, 0.5)
            answer.earliest_s, answer.latest_s = quantile(work, (1 - COVERAGE) / 2), quantile(work, (1 + COVERAGE) / 2)
        else:
            answer.problem = why_off_road(roads, work, tracks.lon[last], tracks.lat[last], problem)
