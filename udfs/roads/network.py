"""The road network as arrays.

Edges that follow one another with no junction between them form a *street*. A *link* is a street in
one direction: links 2s and 2s + 1 run along and against street s, so `link ^ 1` is the way back. An
*arrow* is an edge in one direction, numbered likewise. A *turn* leads from one link to the next.
"""

from typing import NamedTuple

import numpy as np

from stpme_db.udfs.jit import Bools, Bytes, Float32s, Floats, Int32s, Ints, Records, inner_kernel, kernel
from stpme_db.udfs.roads.space import XYZ, Point, apart_m, bearing, between, place, point_of, to_point

MIN_EDGE_M = 0.1
BEARING_OVER_M = 15.0
MOST_WRONG_WAY_MPS = 16.0
ATTRIBUTES = ("prior_mps", "road_class", "lanes", "limit")

VERTEX = np.dtype([*XYZ, ("along_m", "f4"), ("street", "i4")], align=True)
LINK = np.dtype(
    [
        *XYZ,  # where it ends
        ("length_m", "f4"),
        ("prior_mps", "f4"),  # its speed before training
        ("usual_mps", "f4"),  # over a workday
        ("effort", "f4"),  # the relative cost of a metre in route choice; 1 on the fastest roads
        ("first_turn", "i4"),
        ("end_turn", "i4"),
        ("start_bearing", "f4"),
        ("end_bearing", "f4"),
        ("road_class", "u1"),
        ("lanes", "u1"),
        ("limit", "u1"),
        ("is_open", "?"),  # false against a one-way street
        ("is_passable", "?"),  # open, or slow enough that the map may be wrong about its direction
    ],
    align=True,
)


class Edges(NamedTuple):
    """The stored edges, in order of `edge_id`."""

    source: Ints
    target: Ints
    oneway: Bools
    prior_mps: Float32s
    road_class: Bytes
    lanes: Bytes
    limit: Bytes
    first_point: Ints  # its first row of lon_lat
    points: Ints
    lon_lat: Floats


class Network(NamedTuple):
    links: Records
    vertices: Records
    first_vertex: Int32s  # by street
    first_arrow: Int32s  # by street
    arrows: Int32s  # street by street, in order along each
    arrow_end_m: Float32s  # how far along its street each of them ends


class Junctions(NamedTuple):
    """The numbered nodes at which each link starts and ends."""

    start: Int32s
    end: Int32s


def build_network(edges: Edges, restricted: Ints) -> tuple[Network, Junctions]:
    """`restricted` has the arrows after which some turn is forbidden, so that a street must end there."""
    _, tails = np.unique(np.column_stack([edges.source, edges.target]).ravel(), return_inverse=True)
    is_open = np.column_stack([np.ones_like(edges.oneway), ~edges.oneway]).ravel()
    onward = _onward_arrows(edges, tails, is_open, restricted)
    arrows, first_arrow = np.empty(len(edges.source), np.int32), np.empty(len(edges.source) + 1, np.int32)
    streets = _chain_streets(onward, np.zeros(len(arrows), bool), arrows, first_arrow)
    first_arrow = first_arrow[: streets + 1]

    network = Network(
        links=np.zeros(2 * streets, LINK),
        vertices=np.empty(len(edges.lon_lat) - len(arrows) + streets, VERTEX),
        first_vertex=np.zeros(streets + 1, np.int32),
        first_arrow=first_arrow,
        arrows=arrows,
        arrow_end_m=np.empty(len(arrows), np.float32),
    )
    _lay_out(network, edges.first_point, edges.points, edges.lon_lat)
    leading = leading_arrows(network)
    network.links["is_open"] = is_open[leading]
    for attribute in ATTRIBUTES:
        network.links[attribute] = getattr(edges, attribute)[leading // 2]
    network.links["is_passable"] = network.links["is_open"] | (network.links["prior_mps"] < MOST_WRONG_WAY_MPS)
    start = tails[leading].astype(np.int32)
    return network, Junctions(start, start[np.arange(len(start)) ^ 1])


def leading_arrows(network: Network) -> Int32s:
    """The arrow with which each link starts."""
    first, last = network.arrows[network.first_arrow[:-1]], network.arrows[network.first_arrow[1:] - 1]
    return np.column_stack([first, last ^ 1]).ravel()


def link_of_arrows(network: Network) -> Int32s:
    """The link that each arrow is part of."""
    along = 2 * np.repeat(np.arange(len(network.links) // 2, dtype=np.int32), np.diff(network.first_arrow))
    links = np.empty(2 * len(along), np.int32)
    links[network.arrows], links[network.arrows ^ 1] = along, along + 1
    return links


def _onward_arrows(edges: Edges, tails: Ints, is_open: Bools, restricted: Ints) -> Int32s:
    """For each arrow, the one that carries its street on; -1 at a junction or where the road changes."""
    is_plain = np.bincount(tails) == 2
    is_plain[tails[restricted ^ 1]] = False
    passing = np.flatnonzero(is_plain[tails])
    a, b = passing[np.argsort(tails[passing], kind="stable")].reshape(-1, 2).T
    alike = (a // 2 != b // 2) & (is_open[a] == is_open[b ^ 1]) & (is_open[b] == is_open[a ^ 1])
    for attribute in ATTRIBUTES:
        alike &= getattr(edges, attribute)[a // 2] == getattr(edges, attribute)[b // 2]
    onward = np.full(len(tails), -1, np.int32)
    onward[a[alike] ^ 1], onward[b[alike] ^ 1] = b[alike], a[alike]
    return onward


@kernel
def _chain_streets(onward: Int32s, is_taken: Bools, arrows: Int32s, first_arrow: Int32s) -> int:
    streets = count = 0
    for rings in range(2):  # a ring has no junction to start from, so those are left to the last
        for start in range(len(onward)):
            if is_taken[start // 2] or (onward[start ^ 1] >= 0 and not rings):
                continue
            first_arrow[streets] = count
            streets += 1
            arrow = start
            while arrow >= 0 and not is_taken[arrow // 2]:
                is_taken[arrow // 2], arrows[count] = True, arrow
                count += 1
                arrow = onward[arrow]
    first_arrow[streets] = count
    return streets


@kernel
def _lay_out(network: Network, first_point: Ints, points: Ints, lon_lat: Floats) -> None:
    """Fill in the vertices of each street, and the length, end and bearings of its two links."""
    vertices, count = network.vertices, 0
    for street in range(len(network.first_vertex) - 1):
        along_m = 0.0
        for i in range(network.first_arrow[street], network.first_arrow[street + 1]):
            edge, is_backward = network.arrows[i] // 2, network.arrows[i] % 2
            for k in range(1 if i > network.first_arrow[street] else 0, points[edge]):
                row = first_point[edge] + (points[edge] - 1 - k if is_backward else k)
                here = to_point(lon_lat[row, 0], lon_lat[row, 1])
                if k:
                    along_m += max(apart_m(point_of(vertices[count - 1]), here), MIN_EDGE_M)
                place(vertices[count], here)
                vertices[count].along_m, vertices[count].street = along_m, street
                count += 1
            network.arrow_end_m[i] = along_m
        network.first_vertex[street + 1] = count
        network.links[2 * street].length_m = network.links[2 * street + 1].length_m = along_m
        for link in range(2 * street, 2 * street + 2):
            start, near = point_at(network, link, 0.0), point_at(network, link, BEARING_OVER_M)
            place(network.links[link ^ 1], start)
            network.links[link].start_bearing = bearing(start, near)
            network.links[link ^ 1].end_bearing = bearing(near, start)


@inner_kernel
def point_at(network: Network, link: int, at_m: float) -> Point:
    """The point so many metres into a link."""
    vertices = network.vertices
    along_m = network.links[link].length_m - at_m if link % 2 else at_m
    low, high = network.first_vertex[link // 2], network.first_vertex[link // 2 + 1] - 1
    while high - low > 1:
        middle = (low + high) // 2
        if vertices[middle].along_m <= along_m:
            low = middle
        else:
            high = middle
    share = (along_m - vertices[low].along_m) / max(vertices[high].along_m - vertices[low].along_m, 1e-6)
    return between(point_of(vertices[low]), point_of(vertices[high]), min(max(share, 0.0), 1.0))
