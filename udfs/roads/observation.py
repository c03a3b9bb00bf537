"""The observation model: a fix is the true position and heading, plus Gaussian noise."""

import math

from stpme_db.udfs.clock import SECOND, local_time
from stpme_db.udfs.errors import Problem
from stpme_db.udfs.jit import Records, inner_kernel
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.nearby import STRIDE_M, bucket_of, cube_of
from stpme_db.udfs.roads.problems import MAX_OFF_ROAD_M
from stpme_db.udfs.roads.space import (
    Point,
    angle_between,
    apart_m,
    bearing,
    between,
    dot,
    minus,
    place,
    point_of,
    to_point,
)
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.travel_time import hour_of_week
from stpme_db.udfs.roads.turns import WRONG_WAY_COST
from stpme_db.udfs.roads.work import MAX_CANDIDATES, Work

WIDE_COST, WIDE_NOISES = 4.0, 2.5  # one fix in e^4 has that many times the noise
CANDIDATE_NOISES = 6.0  # how much farther than the nearest road a candidate may be
LEAST_NOISE_M = 5.0  # a road has a width, and a map its own errors
NOISE_PER_OFFSET = 1.5  # the noise, over the mean distance to the nearest road
PRIOR_FIXES = 3.0

HEADING_NOISE, MOST_HEADING_COST = math.radians(25), 5.0
LEAST_HEADING_MPS = 1.0  # below this speed, a recorded heading is noise

SPACING_NOISES = 4.0
STOP = 10 * SECOND


@inner_kernel
def fix_point(tracks: Tracks, i: int) -> Point:
    return to_point(tracks.lon[i], tracks.lat[i])


@inner_kernel
def noise_cost(noises: float) -> float:
    """A Gaussian or, for the few fixes that are far off, a wider one."""
    return min(noises**2 / 2, WIDE_COST + (noises / WIDE_NOISES) ** 2 / 2)


@inner_kernel
def _add_spot(spots: Records, count: int, link: int, vertex: int, at_m: float, off_m: float) -> int:
    """Keep the nearest spot of each pass that a street makes by the fix, and return the new count."""
    slot = count
    for i in range(count):
        if spots[i].link == link and abs(spots[i].at_m - at_m) <= 1.5 * (spots[i].off_m + off_m) + 1:
            slot = i
            break
    if slot == MAX_CANDIDATES // 2:
        slot = 0
        for i in range(count):
            if spots[i].off_m > spots[slot].off_m:
                slot = i
    if slot == count or off_m < spots[slot].off_m:
        spots[slot].link, spots[slot].vertex, spots[slot].at_m, spots[slot].off_m = link, vertex, at_m, off_m
    return max(count, slot + 1)


@inner_kernel
def find_spots(roads: Roads, spots: Records, here: Point, radius_m: float) -> tuple[int, float]:
    """List the nearest spots of the streets within a radius; returns how many, and how near the nearest is."""
    nearby, vertices, count, nearest_m = roads.nearby, roads.network.vertices, 0, math.inf
    reach_m = radius_m + STRIDE_M / 2
    for x in range(cube_of(here[0] - reach_m), cube_of(here[0] + reach_m) + 1):
        for y in range(cube_of(here[1] - reach_m), cube_of(here[1] + reach_m) + 1):
            for z in range(cube_of(here[2] - reach_m), cube_of(here[2] + reach_m) + 1):
                bucket = bucket_of(nearby, x, y, z)
                for i in range(nearby.first_segment[bucket], nearby.first_segment[bucket + 1]):
                    v = nearby.segments[i]
                    a, b = point_of(vertices[v]), point_of(vertices[v + 1])
                    step = minus(b, a)
                    share = min(max(dot(minus(here, a), step) / (dot(step, step) + 1e-9), 0.0), 1.0)
                    off_m = apart_m(here, between(a, b, share))
                    if off_m <= radius_m:
                        at_m = (1 - share) * vertices[v].along_m + share * vertices[v + 1].along_m
                        count = _add_spot(spots, count, 2 * vertices[v].street, v, at_m, off_m)
                        nearest_m = min(nearest_m, off_m)
    return count, nearest_m


@inner_kernel
def find_candidates(roads: Roads, work: Work, k: int) -> int:
    """List in `work.candidates` the spots and directions that fix `k` may stand for, and return how many."""
    fix, noise_m, candidates = work.fixes[k], work.state[0].noise_m, work.candidates
    spare_m = CANDIDATE_NOISES * noise_m
    spots, nearest_m = find_spots(roads, candidates, point_of(fix), min(spare_m + noise_m, MAX_OFF_ROAD_M))
    if nearest_m > 2 * noise_m:
        spots, nearest_m = find_spots(roads, candidates, point_of(fix), min(spare_m + nearest_m, MAX_OFF_ROAD_M))

    links, vertices, first = roads.network.links, roads.network.vertices, 2 * spots
    for i in range(spots - 1, -1, -1):  # from the back, so that no spot is written over before it is read
        link, v, at_m, off_m = candidates[i].link, candidates[i].vertex, candidates[i].at_m, candidates[i].off_m
        at_m = min(at_m, links[link].length_m)
        for back in range(2):
            if links[link + back].is_passable and off_m <= nearest_m + spare_m:
                first -= 1
                candidate = candidates[first]
                candidate.link, candidate.cost = link + back, noise_cost(off_m / noise_m)
                candidate.cost += 0.0 if links[link + back].is_open else WRONG_WAY_COST
                candidate.at_m = links[link].length_m - at_m if back else at_m
                if math.isfinite(fix.heading):
                    along = bearing(point_of(vertices[v + back]), point_of(vertices[v + 1 - back]))
                    noises = angle_between(along, fix.heading) / HEADING_NOISE
                    candidate.cost += min(noises**2 / 2, MOST_HEADING_COST)
    for i in range(first, 2 * spots):
        candidates[i - first] = candidates[i]
    return 2 * spots - first


@inner_kernel
def _estimate_noise_m(roads: Roads, work: Work, tracks: Tracks, first: int, end: int) -> float:
    """The model's noise, moved toward what some of these fixes' distances from the roads suggest."""
    count, total_m = PRIOR_FIXES, PRIOR_FIXES * roads.noise_m
    for i in range(first + 1, end, max(4, (end - first) // 24)):
        _, off_m = find_spots(roads, work.candidates, fix_point(tracks, i), 80.0)
        if math.isfinite(off_m):
            total_m += NOISE_PER_OFFSET * min(off_m, 2.5 * total_m / count)
            count += 1
    return max(total_m / count, LEAST_NOISE_M)


@inner_kernel
def _add_fix(roads: Roads, work: Work, tracks: Tracks, i: int, first: int, here: Point) -> None:
    fix = work.fixes[work.state[0].fixes]
    work.state[0].fixes += 1
    place(fix, here)
    fix.s, fix.hour = (tracks.ts[i] - tracks.ts[first]) / SECOND, hour_of_week(local_time(roads.clock, tracks.ts[i]))
    fix.speed_mps = tracks.speed_mps[i] if len(tracks.speed_mps) else math.nan
    heading_deg = tracks.heading_deg[i] if len(tracks.heading_deg) else math.nan
    is_unknown = fix.speed_mps < LEAST_HEADING_MPS or abs(heading_deg) > 360  # some devices write 511 or 999
    fix.heading = math.nan if is_unknown else math.radians(heading_deg)


@inner_kernel
def read_fixes(roads: Roads, work: Work, tracks: Tracks, first: int, end: int, pinned: int) -> None:
    """Fill `work.fixes` with the fixes that are not redundant, and with `pinned` and the one after it.

    Fixes within the noise of one another share their error, so only the first is kept; of a stop, the last
    as well. A stop ends when two fixes in a row are away from its centre. Seconds count from the fix `first`.
    """
    state, ts = work.state[0], tracks.ts
    state.fixes, state.noise_m = 0, _estimate_noise_m(roads, work, tracks, first, end)
    spacing_m, kept, standing = SPACING_NOISES * state.noise_m, first, 1
    centre = here = ahead = fix_point(tracks, first)
    for i in range(first, end):
        behind, here, after = here, ahead, min(i + 1, end - 1)
        ahead = fix_point(tracks, after)
        comes_back = apart_m(ahead, centre) < spacing_m and ts[after] - ts[i] < STOP
        if (
            i in (first, end - 1)
            or pinned <= i <= pinned + 1
            or (apart_m(here, centre) >= spacing_m and not comes_back)
        ):
            if i > first and ts[i - 1] - ts[kept] >= STOP:
                _add_fix(roads, work, tracks, i - 1, first, behind)
            _add_fix(roads, work, tracks, i, first, here)
            centre, kept, standing = here, i, 1
        elif ts[i] - ts[kept] >= STOP / 2 and apart_m(here, centre) < spacing_m:
            standing += 1
            centre = between(centre, here, 1 / standing)


@inner_kernel
def read_around(roads: Roads, work: Work, tracks: Tracks, t: int, pinned: int) -> int:
    """Read the fixes of trajectory `t` that bear on the drive after `pinned`; returns the time of the first.

    The future needs more of them, to tell the trip's own speed.
    """
    first, last = tracks.offsets[t], tracks.offsets[t + 1] - 1
    fixes, span = (8, 300 * SECOND) if pinned == last else (3, 30 * SECOND)
    low, high = pinned, min(pinned + 1, last)
    while low > first and (pinned - low < fixes or tracks.ts[pinned] - tracks.ts[low] < span):
        low -= 1
    while high < last and (high - pinned <= fixes or tracks.ts[high] - tracks.ts[pinned + 1] < span):
        high += 1
    read_fixes(roads, work, tracks, low, high + 1, pinned)
    return tracks.ts[low]


@inner_kernel
def why_off_road(roads: Roads, work: Work, lon: float, lat: float, otherwise: int) -> int:
    """The problem with a point that no road is near."""
    spots, _ = find_spots(roads, work.candidates, to_point(lat, lon), MAX_OFF_ROAD_M)
    return Problem.SWAPPED.value if spots else otherwise
