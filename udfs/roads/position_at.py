"""`position_at`: where the vehicle was between two fixes, or will be after the last."""

import math

import numpy as np

from stpme_db.udfs.answers import COVERAGE
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Floats, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.ordered import count_up_to
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.motion import build_lattice_at
from stpme_db.udfs.roads.network import point_at
from stpme_db.udfs.roads.observation import fix_point, read_around, why_off_road
from stpme_db.udfs.roads.paths import SEED, leg_around, trace_random, usual_time
from stpme_db.udfs.roads.problems import OFF_ROAD
from stpme_db.udfs.roads.random_drives import sample_future
from stpme_db.udfs.roads.samples import NORMAL, geometric_median, quantile
from stpme_db.udfs.roads.space import apart_m, between, place, to_lon_lat
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.work import NONE, SAMPLES, Work

POSITION = np.dtype([("lon", "f8"), ("lat", "f8"), ("radius_m", "f8"), ("problem", "u1")], align=True)

NOISES_TO_COVER = math.sqrt(-2 * math.log(1 - COVERAGE))


@inner_kernel
def _sample_past(roads: Roads, work: Work, last: int, s: float) -> None:
    """Draw paths, and on each a moment around `s`: the vehicle was ahead of its schedule, or behind."""
    pieces = work.pieces
    for i in range(SAMPLES):
        count, now = trace_random(work, last), 1
        while now < count - 1 and pieces[now].end_s < s:
            now += 1
        now, end = leg_around(work, now, count)
        mean_s, variance = usual_time(work, now, end)
        start_s, end_s = pieces[now].start_s, pieces[end - 1].end_s
        drawn_s = s + NORMAL[i] * math.sqrt(max((s - start_s) * (end_s - s), 0.0) / (1 + mean_s**2 / variance))
        while now < end - 1 and pieces[now].end_s < drawn_s:
            now += 1
        piece = pieces[now]
        done = min(max((drawn_s - piece.start_s) / (piece.end_s - piece.start_s + 1e-9), 0.0), 1.0)
        place(work.samples[i], point_at(roads.network, piece.link, piece.from_m + done * (piece.to_m - piece.from_m)))


@inner_kernel
def _is_off_map(work: Work, first: int, last: int, s: float) -> bool:
    """Whether `s` is outside the lattice, or next to two fixes in a row that the lattice leaves out."""
    fixes, left_out = work.fixes, 0
    for k in range(first, work.state[0].fixes):
        if k > last or fixes[k].first_node == fixes[k].end_node:
            left_out += 1
        elif fixes[k].s >= s:
            return fixes[first].s > s or (left_out > 1 and fixes[k].s > s)
        else:
            left_out = 0
    return left_out > 1 or s < fixes[work.state[0].fixes - 1].s


@kernel
def find_positions(roads: Roads, work: Work, tracks: Tracks, asked: Ints, goals: Floats, answers: Records) -> None:
    """Answer the rows that have no problem yet. `goals` has each one's likely destinations: lon, lat, probability."""
    state = work.state[0]
    for t in range(len(answers)):
        first, end, answer = tracks.offsets[t], tracks.offsets[t + 1], answers[t]
        if answer.problem:
            continue
        before = first + count_up_to(tracks.ts[first:end], asked[t]) - 1
        s = (asked[t] - read_around(roads, work, tracks, t, before)) / SECOND
        since, last = build_lattice_at(roads, work, s)
        state.seed, state.samples = SEED, SAMPLES
        is_off_map = since == NONE or _is_off_map(work, since, last, s)
        if since == NONE or (is_off_map and before == end - 1):
            answer.problem = why_off_road(roads, work, tracks.lon[before], tracks.lat[before], OFF_ROAD)
            continue
        if is_off_map:  # fall back to a straight line
            a, b = fix_point(tracks, before), fix_point(tracks, before + 1)
            share = (asked[t] - tracks.ts[before]) / (tracks.ts[before + 1] - tracks.ts[before])
            centre, radius_m = between(a, b, share), apart_m(a, b) * share * (1 - share)
        else:
            if s < work.fixes[last].s:
                _sample_past(roads, work, last, s)
            else:
                sample_future(roads, work, last, s - work.fixes[last].s, fix_point(tracks, first), goals[t])
            centre, radius_m = geometric_median(work), quantile(work, COVERAGE)
        answer.lon, answer.lat = to_lon_lat(centre)
        answer.radius_m = math.hypot(radius_m, NOISES_TO_COVER * state.noise_m)
