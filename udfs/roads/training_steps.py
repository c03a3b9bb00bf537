"""The two steps of training: count turns by dynamic programming, and fit speed weights by subgradient steps."""

import math

import numpy as np

from stpme_db.udfs.jit import Records, inner_kernel, kernel
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.motion import build_lattice
from stpme_db.udfs.roads.observation import read_fixes
from stpme_db.udfs.roads.paths import SEED, trace_random
from stpme_db.udfs.roads.space import point_of
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.travel_time import BY_EDGE, LEAST_DISPERSION_S, LEAST_SHARE, link_speed, weights_of
from stpme_db.udfs.roads.turns import course_of
from stpme_db.udfs.roads.work import NONE, Work

# The chance that one trip took one turn.
TAKEN = np.dtype([("turn", "i4"), ("course", "i4"), ("trips", "f4")])
# A piece of a matched trip. Pieces make up *legs* between fixes: the last of each has the leg's time and hour.
DRIVE = np.dtype([("link", "i4"), ("driven_m", "f4"), ("taken_s", "f4"), ("hour", "u1"), ("is_first", "?")], align=True)

LEAST_TRIPS = 0.005
LEG_S, LONGEST_LEG_S = 20.0, 900.0  # a shorter leg mostly measures GPS noise, and a longer one includes a break
MOST_DEVIATIONS = 2.5
SPEED_RATE, DISPERSION_RATE = 0.09, 1.0
SHARED_RATE, PERIOD_RATE = 0.3, 0.5  # beside the rate of an edge's own weight
SPEED_PRIOR, DISPERSION_PRIOR = 12.0, 0.01  # Adagrad's initial sums of squared gradients


@inner_kernel
def _count_turns(roads: Roads, work: Work, last: int, taken: Records, count: int) -> int:
    for node in work.nodes[: work.fixes[last].end_node]:
        for arc in work.arcs[node.first_arc : node.end_arc]:
            if arc.turn != NONE and node.flow * arc.share > LEAST_TRIPS:
                row, junction = taken[min(count, len(taken) - 1)], roads.network.links[work.nodes[arc.origin].link]
                row.turn, row.trips = arc.turn, node.flow * arc.share
                row.course = course_of(point_of(work.fixes[0]), point_of(junction))
                count += 1
    return count


@inner_kernel
def _list_drives(work: Work, last: int, drives: Records, count: int) -> int:
    """Add the legs of one random path, but for those that leave the map, and return the new count."""
    pieces, kept, is_first = trace_random(work, last), count, True
    since_s, before, most = work.pieces[0].end_s, work.pieces[0].fix, count
    for piece in work.pieces[1:pieces]:
        drive = drives[min(count, len(drives) - 1)]
        drive.link, drive.driven_m, drive.taken_s = piece.link, max(piece.to_m - piece.from_m, 0.0), 0.0
        count += 1
        most = max(most, count)
        if piece.fix == NONE:
            continue
        if piece.fix > before + 2 or piece.end_s - since_s > LONGEST_LEG_S:
            count, since_s = kept, piece.end_s
        elif piece.end_s - since_s >= LEG_S:
            drive.taken_s, drive.hour, drive.is_first = piece.end_s - since_s, work.fixes[piece.fix].hour, is_first
            kept, since_s, is_first = count, piece.end_s, False
        before = piece.fix
    return kept if most < len(drives) else most


@kernel
def observe(roads: Roads, work: Work, tracks: Tracks, taken: Records, drives: Records) -> tuple[int, int, int, float]:
    """Match trips; returns how many rows that makes of each kind, how many trips matched, and their summed noise.

    Rows that do not fit are still counted, so that the caller can retry with larger arrays.
    """
    state, turns, pieces, matched, noise_m = work.state[0], 0, 0, 0, 0.0
    state.seed = SEED
    for t in range(len(tracks.offsets) - 1):
        read_fixes(roads, work, tracks, tracks.offsets[t], tracks.offsets[t + 1], tracks.offsets[t])
        first, last = build_lattice(roads, work, NONE)
        is_matched = False
        while first != NONE:
            turns, pieces = _count_turns(roads, work, last, taken, turns), _list_drives(work, last, drives, pieces)
            is_matched |= last > first
            first, last = build_lattice(roads, work, last)
        matched, noise_m = matched + is_matched, noise_m + is_matched * state.noise_m
    return turns, pieces, matched, noise_m


@inner_kernel
def _step(
    roads: Roads, seen: Records, link: int, hour: int, by_speed: float, by_dispersion: float, rate: float
) -> None:
    """One Adagrad step for the weights of a link."""
    links, weights = roads.network.links, roads.weights
    for w in weights_of(links, link, hour):
        step = rate * (SHARED_RATE if w < BY_EDGE else 1.0 if w < BY_EDGE + len(links) else PERIOD_RATE)
        seen[w].speed += by_speed**2
        seen[w].dispersion += by_dispersion**2
        weights[w].speed += step * SPEED_RATE * by_speed / math.sqrt(seen[w].speed + SPEED_PRIOR)
        weights[w].dispersion += (
            step * DISPERSION_RATE * by_dispersion / math.sqrt(seen[w].dispersion + DISPERSION_PRIOR)
        )


@kernel
def descend(roads: Roads, seen: Records, drives: Records, rate: float) -> tuple[float, int]:
    """Gradient ascent on the inverse Gaussian's log likelihood, leg by leg. `seen` sums the squared gradients.

    Returns the summed products of the speed errors of two legs of one trip, and how many such pairs there are:
    their ratio is the variance of a trip's factor.
    """
    links, first = roads.network.links, 0
    products, pairs, errors, legs = 0.0, 0, 0.0, 0
    for end in range(1, len(drives) + 1):
        taken_s, hour = drives[end - 1].taken_s, drives[end - 1].hour
        if not taken_s:
            continue
        mean_s, variance = 0.5, 4.0  # for the noise of the fixes
        for drive in drives[first:end]:
            speed_mps, dispersion_s = link_speed(links, roads.weights, roads.variant, drive.link, hour)
            mean_s += drive.driven_m / speed_mps
            variance += drive.driven_m / speed_mps * dispersion_s
        deviation_s = math.sqrt(variance / mean_s * taken_s)
        late = min(max((taken_s - mean_s) / deviation_s, -MOST_DEVIATIONS), MOST_DEVIATIONS)
        for drive in drives[first:end]:
            speed_mps, dispersion_s = link_speed(links, roads.weights, roads.variant, drive.link, hour)
            share, piece_s = speed_mps / links[drive.link].prior_mps, drive.driven_m / speed_mps
            by_speed = -piece_s * (late / deviation_s + 1 / mean_s) / share
            by_dispersion = piece_s * (late**2 - 1) / (2 * variance)
            by_speed *= by_speed > 0 or share > 1.01 * LEAST_SHARE  # at a floor, the subgradient is zero
            by_dispersion *= by_dispersion > 0 or dispersion_s > LEAST_DISPERSION_S
            _step(roads, seen, drive.link, hour, by_speed, by_dispersion, rate)
        if drives[end - 1].is_first:
            errors, legs = 0.0, 0
        error = -late * deviation_s / taken_s
        products, pairs, errors, legs, first = products + error * errors, pairs + legs, errors + error, legs + 1, end
    return products, pairs
