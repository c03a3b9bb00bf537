"""Single paths through the lattice, the likeliest or a random one, as pieces with times."""

import math

from stpme_db.udfs.jit import inner_kernel
from stpme_db.udfs.roads.work import NONE, Work

SEED = 20150202


@inner_kernel
def random(work: Work) -> float:
    """A number from 0 to 1 by Park and Miller's generator. Each answer starts from SEED, so answers repeat."""
    state = work.state[0]
    state.seed = state.seed * 48271 % 2147483647
    return state.seed / 2147483647


@inner_kernel
def trace_likeliest(work: Work, last: int) -> int:
    """Write the likeliest path to `work.pieces` (Viterbi), and return how many pieces it has."""
    nodes, fix = work.nodes, work.fixes[last]
    end, best = NONE, -math.inf
    for n in range(fix.end_node):
        node = nodes[n]
        node.chosen_arc, node.best = NONE, 0.0
        for a in range(node.first_arc, node.end_arc):
            arc = work.arcs[a]
            log_share = nodes[arc.origin].best + (math.log(arc.share) if arc.share < 1 else 0.0)
            if node.chosen_arc == NONE or log_share > node.best:
                node.chosen_arc, node.best = a, log_share
        if node.fix == last and node.best - node.cost > best:
            end, best = n, node.best - node.cost
    return _trace(work, end)


@inner_kernel
def draw_state(work: Work, last: int) -> int:
    """One of the nodes of the last fix, drawn from the posterior."""
    fix, left = work.fixes[last], random(work)
    for n in range(fix.first_node, fix.end_node):
        left -= work.nodes[n].flow * (work.nodes[n].fix == last)
        if left <= 0:
            return n
    return fix.end_node - 1


@inner_kernel
def trace_random(work: Work, last: int) -> int:
    """Write a path drawn from the posterior to `work.pieces`, and return how many pieces it has."""
    end = draw_state(work, last)
    node = work.nodes[end]
    while node.first_arc < node.end_arc:
        node.chosen_arc, left = node.first_arc, random(work)
        while left > work.arcs[node.chosen_arc].share and node.chosen_arc < node.end_arc - 1:
            left -= work.arcs[node.chosen_arc].share
            node.chosen_arc += 1
        node = work.nodes[work.arcs[node.chosen_arc].origin]
    node.chosen_arc = NONE
    return _trace(work, end)


@inner_kernel
def _trace(work: Work, end: int) -> int:
    """One piece for each node on the chosen arcs. The first has no length; all have times up to the last timed fix."""
    nodes, pieces, count, n = work.nodes, work.pieces, 1, end
    while nodes[n].chosen_arc != NONE:
        n = work.arcs[nodes[n].chosen_arc].origin
        count += 1
    n = end
    for i in range(count - 1, -1, -1):
        piece, node = pieces[i], nodes[n]
        piece.fix, piece.link, piece.to_m = node.fix, node.link, node.at_m
        if i:
            arc = work.arcs[node.chosen_arc]
            piece.from_m, piece.mean_s, piece.variance, n = arc.from_m, arc.mean_s, arc.variance, arc.origin
        else:
            piece.from_m, piece.mean_s, piece.variance = node.at_m, 0.0, 0.0
            piece.start_s = piece.end_s = work.fixes[node.fix].s
    first = 1
    for i in range(1, count):
        if is_timed(work, i):
            schedule(work, first, i + 1, work.fixes[pieces[i].fix].s)
            first = i + 1
    return count


@inner_kernel
def is_timed(work: Work, i: int) -> bool:
    """Whether a piece ends at a fix with a time."""
    return work.pieces[i].fix != NONE and math.isfinite(work.fixes[work.pieces[i].fix].s)


@inner_kernel
def leg_around(work: Work, i: int, count: int) -> tuple[int, int]:
    """The range of the pieces between the same two timed fixes as piece `i`, or after the last."""
    first, end = i, i + 1
    while first > 1 and not is_timed(work, first - 1):
        first -= 1
    while end < count and not is_timed(work, end - 1):
        end += 1
    return first, end


@inner_kernel
def usual_time(work: Work, first: int, end: int) -> tuple[float, float]:
    """The mean and variance of the time for some pieces; never quite zero."""
    mean_s = variance = 1e-9
    for i in range(first, end):
        mean_s += work.pieces[i].mean_s
        variance += work.pieces[i].variance
    return mean_s, variance


@inner_kernel
def schedule(work: Work, first: int, end: int, end_s: float) -> None:
    """Divide the time up to `end_s` among some pieces. A delay falls most where times vary most."""
    pieces, clock_s = work.pieces, work.pieces[first - 1].end_s
    mean_s, variance = usual_time(work, first, end)
    late_s = end_s - clock_s - mean_s
    for i in range(first, end):
        piece = pieces[i]
        share = piece.variance / variance if late_s > 0 else piece.mean_s / mean_s
        piece.start_s = clock_s
        clock_s = piece.end_s = min(clock_s + max(piece.mean_s + late_s * share, 0.0), end_s)
    pieces[end - 1].end_s = end_s
