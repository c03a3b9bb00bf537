"""Where the vehicle may be after its last fix: drives drawn turn by turn."""

import math

from stpme_db.udfs.jit import Floats, inner_kernel
from stpme_db.udfs.roads.model import SHORTEST_PATH, Roads
from stpme_db.udfs.roads.network import point_at
from stpme_db.udfs.roads.paths import draw_state, random
from stpme_db.udfs.roads.samples import NORMAL
from stpme_db.udfs.roads.space import Point, apart_m, direction, dot, place, point_of, to_point
from stpme_db.udfs.roads.travel_time import factor_ahead, link_speed
from stpme_db.udfs.roads.turns import COURSES, course_of
from stpme_db.udfs.roads.work import NONE, SAMPLES, Work

DIRECTION_WEIGHT = 1.0  # in the prior of a turn: how strongly a trip keeps to its direction
PRIOR_TRIPS = 10.0
GOAL_WEIGHT = 0.4  # on the prior and the counted trips together: how strongly a trip turns toward its destination
ARRIVED_M = 400.0  # this close to its destination, a drive is no longer steered toward it
NOWHERE = (math.nan, math.nan, math.nan)


@inner_kernel
def _fast_exp(x: float) -> float:
    """Close to exp(x) from -1 to 1, and several times as fast."""
    return (1 + x / 8) ** 8


@inner_kernel
def _draw_turn(roads: Roads, work: Work, link: int, origin: Point, goal: Point) -> int:
    """The next link: as trips on the same course chose, and by the turn probabilities where those are few."""
    links, turns, first = roads.network.links, roads.turns, roads.network.links[link].first_turn
    here, count = point_of(links[link]), links[link].end_turn - first
    course, has_goal = course_of(origin, here), math.isfinite(goal[0])
    onward = direction(here, goal) if has_goal else direction(origin, here)
    direction_weight, priors = DIRECTION_WEIGHT * (has_goal or course < COURSES), 1e-300
    for c in range(count):
        choice, turn = work.choices[c], turns[first + c]
        choice.keeps_on = dot(direction(here, point_of(links[turn.link])), onward)
        choice.prior = turn.chance_ahead * _fast_exp(direction_weight * choice.keeps_on)
        priors += choice.prior
    total, most, chosen = 0.0, 0.0, NONE
    for c in range(count):
        choice = work.choices[c]
        if not choice.prior:
            continue
        weight = roads.trips_by_course[first + c, course] + PRIOR_TRIPS * choice.prior / priors
        weight *= _fast_exp(GOAL_WEIGHT * choice.keeps_on * has_goal)
        total += weight
        if weight > most if roads.variant == SHORTEST_PATH else random(work) * total <= weight:
            most, chosen = weight, turns[first + c].link
    return chosen


@inner_kernel
def _draw_goal(work: Work, goals: Floats) -> Point:
    left = random(work)
    for g in range(len(goals)):
        left -= goals[g, 2]
        if left < 0:
            return to_point(goals[g, 0], goals[g, 1])
    return NOWHERE


@inner_kernel
def sample_future(roads: Roads, work: Work, last: int, ahead_s: float, origin: Point, goals: Floats) -> None:
    """Drive on at random from the last fix, each sample at its own speed and toward its own goal, if any."""
    links, state, hour = roads.network.links, work.state[0], work.fixes[last].hour
    factor, factor_variance = factor_ahead(roads, state, ahead_s)
    usual_s = ahead_s * factor  # how much of the links' usual time it gets through
    for i in range(SAMPLES):
        node, goal = work.nodes[draw_state(work, last)], _draw_goal(work, goals)
        link, at_m, mean_s, variance = node.link, node.at_m, 0.0, 0.0
        while True:
            speed_mps, dispersion_s = link_speed(links, roads.weights, roads.variant, link, hour)
            crossing_s = (links[link].length_m - at_m) / speed_mps
            variance += crossing_s * dispersion_s
            dispersion_s = (variance + 1) / (mean_s + crossing_s + 0.1)
            spread_s = math.sqrt(dispersion_s * usual_s + factor_variance * ahead_s**2)
            left_s = usual_s + NORMAL[i] * spread_s - mean_s
            goal = NOWHERE if apart_m(point_of(links[link]), goal) < ARRIVED_M else goal
            onto = _draw_turn(roads, work, link, origin, goal) if left_s > crossing_s else NONE
            if onto == NONE:
                break
            link, at_m, mean_s = onto, 0.0, mean_s + crossing_s
        place(work.samples[i], point_at(roads.network, link, at_m + max(left_s, 0.0) * speed_mps))
