"""Turn probabilities, Li et al.'s π: a prior from the shape of each junction, moved by counted trips.

A turn that a sign or a barrier forbids, or that leads against a one-way street, is *barred*: costly, but possible.

Trips are also counted by their *course*, the compass direction from their origin to the junction. That says
much about where they go next.
"""

import math

import numpy as np

from stpme_db.udfs.jit import Float32s, Int32s, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.network import Junctions
from stpme_db.udfs.roads.space import Point, angle_between, apart_m, bearing
from stpme_db.udfs.roads.travel_time import set_usual_speeds
from stpme_db.udfs.roads.work import NONE

TURN = np.dtype(
    [
        ("link", "i4"),
        ("appeal", "f4"),
        ("cost", "f4"),
        ("cost_ahead", "f4"),  # the same for predicted routes, in which nobody is expected to ignore a sign
        ("chance_ahead", "f4"),
        ("barred_after", "i4"),  # a link, for a sign against two turns in a row
        ("is_barred", "?"),
    ],
    align=True,
)

RIGHT_ANGLE_COST = 2.1
U_TURN_COST = 4.5
DEAD_END_COST = 2.5  # a turn that costs more than this stays unlikely, even with no other way on
SIGN_COST = 12.0  # of a barred turn: maps are wrong or out of date, and drivers break rules
WRONG_WAY_COST = 2.0  # of each further link, and each fix, against a one-way street
LAST_RESORT_COST = 60.0  # of a barred turn ahead, unless it leads against a one-way street
OVERRULING_TRIPS = 5.0  # this many counted trips show that a barred turn is in use
PRIOR_TRIPS = 3.0
TIME_PREFERENCE = 0.25  # at 0 drivers mind only distance, and at 1 only time

COURSES = 8  # north, north-east, ...; one more stands for a trip that has hardly left its origin
UNDER_WAY_M = 150.0


def build_turns(links: Records, junctions: Junctions) -> Records:
    """Every turn, link by link; fills in each link's range of them."""
    opened = np.flatnonzero(links["is_passable"]).astype(np.int32)
    leaving = opened[np.argsort(junctions.start[opened], kind="stable")]
    ways_out = np.bincount(junctions.start[opened], minlength=junctions.end.max() + 1)
    choices = ways_out[junctions.end] * links["is_passable"]
    links["end_turn"] = np.cumsum(choices)
    links["first_turn"] = links["end_turn"] - choices
    turns = np.empty(choices.sum(), TURN)
    turns["barred_after"] = NONE
    _list_turns(links, leaving, (np.cumsum(ways_out) - ways_out)[junctions.end], turns)
    return turns


def find_turns(links: Records, turns: Records, from_links: Int32s, to_links: Int32s) -> Ints:
    """The turn between each pair of links, or NONE."""
    first, end, found = links["first_turn"][from_links], links["end_turn"][from_links], np.full(len(from_links), NONE)
    for choice in range((end - first).max(initial=0)):
        turn = np.minimum(first + choice, end - 1)
        found = np.where((first < end) & (turns["link"][turn] == to_links), turn, found)
    return found


def bar_turns(links: Records, turns: Records, before: Int32s, from_links: Int32s, to_links: Int32s) -> None:
    """Bar turns to those who come from the links `before`, or to all where that is the from link itself."""
    found = find_turns(links, turns, from_links, to_links)
    turns["is_barred"][found[(found != NONE) & (before == from_links)]] = True
    is_second = (found != NONE) & (before != from_links)
    turns["barred_after"][found[is_second]] = before[is_second]


@kernel
def _list_turns(links: Records, leaving: Int32s, first_leaving: Ints, turns: Records) -> None:
    """Before any trip is counted, drivers like to go straight on, and not onto a slower road."""
    for a in range(len(links)):
        for t in range(links[a].first_turn, links[a].end_turn):
            b = leaving[first_leaving[a] + t - links[a].first_turn]
            right_angles = angle_between(links[a].end_bearing, links[b].start_bearing) / (math.pi / 2)
            cost = U_TURN_COST if b == a ^ 1 else min(RIGHT_ANGLE_COST * right_angles**1.5, U_TURN_COST)
            cost += 0.0 if links[b].is_open else WRONG_WAY_COST
            turns[t].link, turns[t].is_barred = b, links[a].is_open and not links[b].is_open
            turns[t].appeal = math.exp(-cost) * math.sqrt(min(links[b].prior_mps / links[a].prior_mps, 1.0))


def reweigh(roads: Roads) -> None:
    """Set what the search pays for each turn and each metre, from the counted trips and the learnt speeds."""
    links = roads.network.links
    _weigh_turns(links, roads.turns, roads.trips_by_course.sum(axis=1))
    set_usual_speeds(links, roads.weights)
    fast_mps = np.quantile(links["usual_mps"][links["is_open"]], 0.99)
    links["effort"] = np.maximum(fast_mps / links["usual_mps"], 1) ** TIME_PREFERENCE


@kernel
def _weigh_turns(links: Records, turns: Records, trips: Float32s) -> None:
    for link in links:
        appeal = driven = 0.0
        for t in range(link.first_turn, link.end_turn):
            appeal += 0.0 if turns[t].is_barred else turns[t].appeal
            driven += trips[t]
        for t in range(link.first_turn, link.end_turn):
            turn = turns[t]
            prior = turn.appeal / max(appeal, math.exp(-DEAD_END_COST)) * math.exp(-SIGN_COST * turn.is_barred)
            turn.cost = turn.cost_ahead = -math.log((trips[t] + PRIOR_TRIPS * prior) / (driven + PRIOR_TRIPS))
            if turn.is_barred and trips[t] < OVERRULING_TRIPS:
                turn.cost_ahead = LAST_RESORT_COST if links[turn.link].is_open else math.inf
            turn.chance_ahead = math.exp(-turn.cost_ahead)


@inner_kernel
def course_of(origin: Point, here: Point) -> int:
    if apart_m(origin, here) < UNDER_WAY_M:
        return COURSES
    return round(bearing(origin, here) / (2 * math.pi) * COURSES) % COURSES
