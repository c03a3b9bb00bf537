"""A small town for tests of the road model, with places in metres east and north of a point on Earth."""

import math
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pyarrow as pa
from trips import MONDAY_NOON, dicts, value

from stpme_db.udfs.geo import METRES_PER_DEGREE

BLOCK_M = 200


def lattice(columns, rows):
    """Two-way streets between neighbouring corners."""
    corners = [(x * BLOCK_M, y * BLOCK_M) for x in range(columns) for y in range(rows)]
    return [(a, b) for a in corners for b in ((a[0] + BLOCK_M, a[1]), (a[0], a[1] + BLOCK_M)) if b in corners]


@dataclass
class Town:
    """Edge i is `streets[i]`, a line of points; every speed is 10 m/s. The default place keeps UTC."""

    con: object
    streets: list
    lon: float = -1.5
    lat: float = 7.0
    oneway: tuple = ()

    def __post_init__(self):
        nodes = {
            point: i for i, point in enumerate(sorted({street[end] for street in self.streets for end in (0, -1)}))
        }
        edges = [
            {
                "edge_id": i,
                "source": nodes[street[0]],
                "target": nodes[street[-1]],
                "oneway": street in self.oneway,
                "speed_mps": 10.0,
                "geometry": "LINESTRING ({})".format(", ".join("{} {}".format(*self.at(*point)) for point in street)),
            }
            for i, street in enumerate(self.streets)
        ]
        self.con.from_arrow(pa.Table.from_pylist(edges)).create("edges")
        self.con.execute("CALL load_roads('edges')").fetchall()

    def at(self, x, y):
        lon = self.lon + x / (METRES_PER_DEGREE * math.cos(math.radians(self.lat)))
        return (lon + 180) % 360 - 180, self.lat + y / METRES_PER_DEGREE

    def metres_from(self, answer, x, y):
        lon, lat = self.at(x, y)
        east = ((answer["lon"] - lon + 180) % 360 - 180) * math.cos(math.radians(lat))
        return METRES_PER_DEGREE * math.hypot(east, answer["lat"] - lat)

    def traj(self, fixes, start=MONDAY_NOON, **fields):
        """From rows of seconds, east and north."""
        return [
            dict(zip(("ts", "lon", "lat"), (start + timedelta(seconds=float(s)), *self.at(x, y)), strict=True)) | fields
            for s, x, y in fixes
        ]

    def train(self, trips, options=""):
        self.con.execute("DROP TABLE IF EXISTS trips")
        self.con.from_arrow(pa.table({"traj": trips})).create("trips")
        return dicts(self.con, f"CALL train_road_model('trips'{options})")[0]

    def match(self, fixes, **fields):
        return dicts(self.con, "FROM match_route(?)", self.traj(fixes, **fields))

    def corners(self, route):
        """The corners along a route, which must be connected."""
        steps = [self.streets[row["edge_id"]][:: 1 if row["forward"] else -1] for row in route]
        assert all(a[-1] == b[0] for a, b in pairwise(steps))
        return [steps[0][0], *(step[-1] for step in steps)]

    def position(self, fixes, s, options="", start=MONDAY_NOON, **fields):
        traj = self.traj(fixes, start, **fields)
        return value(self.con, f"SELECT position_at(?, ?{options})", traj, start + timedelta(seconds=s))

    def time(self, fixes, x, y, options="", start=MONDAY_NOON):
        """The answer of time_at, with its times in seconds."""
        answer = value(self.con, f"SELECT time_at(?, ?, ?{options})", self.traj(fixes, start), *self.at(x, y))
        return {key: (ts - start).total_seconds() if ts and key != "problem" else ts for key, ts in answer.items()}


def drive(points, every_s, mps=10.0, noise_m=0.0, seed=0):
    """Rows of seconds, east and north along a line, with one at its end. `mps` may be one for each stretch."""
    points = np.array(points, float)
    at_s = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T) / mps))
    s = np.append(np.arange(0, at_s[-1] - 0.01, every_s), at_s[-1])
    noise = np.random.default_rng(seed).normal(0, noise_m, (2, len(s)))
    return np.column_stack([s, *(np.interp(s, at_s, points[:, axis]) + noise[axis] for axis in (0, 1))]).tolist()
