"""`time_at`: when the vehicle passed a place, or will get there.

The place becomes a fix without a time. It is tried in the gaps between fixes where it fits best, and after the
last fix; each of those guesses weighs as much as the lattice then likes it.
"""

import math

import numpy as np

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Floats, Records, kernel
from stpme_db.udfs.roads.jit import inner
from stpme_db.udfs.roads.model import Roads, Tracks
from stpme_db.udfs.roads.motion import build_lattice, build_lattice_at
from stpme_db.udfs.roads.observation import find_spots, fix_point, read_around, why_off_road
from stpme_db.udfs.roads.paths import SEED, leg_around, trace_random, usual_time
from stpme_db.udfs.roads.problems import MAX_OFF_ROAD_M, OFF_ROAD, PLACE_OFF_ROAD, UNREACHABLE
from stpme_db.udfs.roads.samples import NORMAL, quantile
from stpme_db.udfs.roads.search import detour_cost_per_m
from stpme_db.udfs.roads.space import Point, apart_m, place, point_of, to_point
from stpme_db.udfs.roads.travel_time import factor_ahead, time_quantile
from stpme_db.udfs.roads.work import GUESSES, NONE, SAMPLES, Work

# Seconds after the trajectory's last fix.
MOMENT = np.dtype([("s", "f8"), ("earliest_s", "f8"), ("latest_s", "f8"), ("problem", "u1")], align=True)

DETOUR_M, DETOUR_MPS = 200.0, 15.0  # a gap is tried if the place is no more of a detour than this allows
FUTURE_COST = 2.0
FAR_COST, FAR_SHARE = 10.0, 0.6  # users ask about far places more often than random turns lead to them


@inner
def add_goal(roads: Roads, work: Work, after_s: float, goal: Point) -> tuple[int, int, float]:
    """Build the lattice with a place added after the fix at `after_s`.

    Returns the place's number among the fixes, the lattice's last fix and the cost that the place adds; or
    NONE and a problem.
    """
    state, fixes = work.state[0], work.fixes
    k = state.fixes
    first, last = build_lattice_at(roads, work, after_s)
    if first == NONE or (last < k - 2 and fixes[last].s < after_s):
        return NONE, OFF_ROAD, 0.0
    cost = -fixes[last].cost
    while fixes[k - 1].s > after_s:
        fixes[k] = fixes[k - 1]
        k -= 1
    state.fixes += 1
    place(fixes[k], goal)
    fixes[k].s = fixes[k].heading = fixes[k].speed_mps = math.nan
    fixes[k].hour = fixes[k - 1].hour
    if first < k:
        first, last = build_lattice(roads, work, first - 1)
    if not first < k <= last or fixes[k].first_node == fixes[k].end_node or (k == last < state.fixes - 1):
        return NONE, UNREACHABLE, 0.0
    before, after = point_of(fixes[k - 1]), point_of(fixes[min(k + 1, last)])
    straight_m = apart_m(before, after) if k < last else 0.0
    detour_m = apart_m(before, goal) + apart_m(goal, after) - straight_m
    return k, last, cost + fixes[last].cost + detour_m * detour_cost_per_m(apart_m(before, after))


@inner
def time_to_goal(roads: Roads, work: Work, k: int, z: float) -> float:
    """When the trip reaches the place `k` after its last fix, over all paths, at the normal quantile `z`."""
    state, mean_s, variance, since_s = work.state[0], 0.0, 0.0, 0.0
    for n in range(work.fixes[k].first_node, work.fixes[k].end_node):
        node = work.nodes[n]
        if node.fix == k:
            mean_s += node.flow * node.mean_s
            variance += node.flow * node.variance
            since_s += node.flow * node.since_s
    spread = math.sqrt((variance + 1) / (mean_s + 1) ** 2 + state.factor_variance / state.factor**2)
    return since_s + time_quantile(mean_s / factor_ahead(roads, state, mean_s), min(spread, 1.5), z)


@inner
def _time_in_gap(work: Work, k: int, last: int, z: float) -> tuple[float, float]:
    """On a random path, the time at the place `k` at the normal quantile `z`, and how slow that leg was.

    A vehicle is likelier to be asked about where it lingers: so a slow leg weighs more, and one usual wait is
    taken to fall at the place, half before the moment and half after.
    """
    pieces, count, at = work.pieces, trace_random(work, last), 0
    while at < count and pieces[at].fix != k:
        at += 1
    if at == count:  # this path takes the place for an outlier
        return 0.0, 0.0
    first, end = leg_around(work, at, count)
    mean_s, variance = usual_time(work, first, end)
    start_s, taken_s, wait_s = pieces[first].start_s, pieces[end - 1].end_s - pieces[first].start_s, variance / mean_s
    share = ((pieces[at].end_s - start_s) / taken_s * mean_s + wait_s / 2) / (mean_s + wait_s)
    spread = 1 / math.sqrt(share * (1 - share) * (1 + mean_s / wait_s))  # of the share's logit
    return start_s + taken_s / (1 + (1 / share - 1) * math.exp(-z * spread)), (taken_s + 5) / (mean_s + 5)


@inner
def _guess(roads: Roads, work: Work, tracks: Tracks, t: int, before: int, goal: Point) -> int:
    """Add samples of the time at the goal, if it comes right after the fix `before`. Returns any problem."""
    state, origin_ts = work.state[0], read_around(roads, work, tracks, t, before)
    k, last, cost = add_goal(roads, work, (tracks.ts[before] - origin_ts) / SECOND, goal)
    if k == NONE:
        return last
    if k == last:
        cost = FUTURE_COST + min(cost, FAR_COST + FAR_SHARE * cost)
    for z in NORMAL:
        s, slowness = (time_to_goal(roads, work, k, z), 1.0) if k == last else _time_in_gap(work, k, last, z)
        if slowness:
            sample = work.samples[state.samples]
            sample.value = s + (origin_ts - tracks.ts[tracks.offsets[t + 1] - 1]) / SECOND
            sample.weight = slowness * math.exp(-min(max(cost, -50.0), 500.0))
            state.samples += 1
    return 0


@inner
def _next_gap(tracks: Tracks, t: int, goal: Point, tried: tuple[float, int]) -> tuple[float, int]:
    """The least detour to the goal, and the fix before that gap, among those worse than the one last tried."""
    best, first = (math.inf, NONE), tracks.offsets[t]
    b = fix_point(tracks, first)
    for i in range(first, tracks.offsets[t + 1] - 1):
        a, b = b, fix_point(tracks, i + 1)
        detour_m = apart_m(a, goal) + apart_m(goal, b) - apart_m(a, b)
        is_near = detour_m < DETOUR_M + DETOUR_MPS * (tracks.ts[i + 1] - tracks.ts[i]) / SECOND
        if is_near and tried < (detour_m, i) < best:
            best = (detour_m, i)
    return best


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
        state.seed, state.samples, gap = SEED, 0, (-1.0, NONE)
        for _ in range(GUESSES):
            gap = _next_gap(tracks, t, goal, gap)
            if gap[1] != NONE:
                _guess(roads, work, tracks, t, gap[1], goal)
        is_far = apart_m(fix_point(tracks, last), goal) > 2 * DETOUR_M
        is_passed = state.samples >= SAMPLES and work.samples[0].weight > math.exp(-FAR_COST / 2)
        problem = 0 if is_far and is_passed else _guess(roads, work, tracks, t, last, goal)
        if state.samples:
            answer.s = quantile(work, 0.5)
            answer.earliest_s, answer.latest_s = quantile(work, (1 - COVERAGE) / 2), quantile(work, (1 + COVERAGE) / 2)
        else:
            answer.problem = why_off_road(roads, work, tracks.lon[last], tracks.lat[last], problem)
