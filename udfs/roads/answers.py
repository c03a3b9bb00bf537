"""A road model in memory, and the plain functions in front of its kernels."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.jit import Bytes, Floats, Ints, Records
from stpme_db.udfs.roads import problems
from stpme_db.udfs.roads.calibration import Calibration, is_at_place
from stpme_db.udfs.roads.delays import Delays
from stpme_db.udfs.roads.match_route import match_routes
from stpme_db.udfs.roads.model import VARIANTS, Roads
from stpme_db.udfs.roads.position_at import POSITION, find_positions
from stpme_db.udfs.roads.predict_route import DRIVE_AHEAD, predict_routes
from stpme_db.udfs.roads.route_rows import ROW
from stpme_db.udfs.roads.time_at import MOMENT, find_times
from stpme_db.udfs.roads.tracks import Tracks, last_ts
from stpme_db.udfs.roads.work import Work, make_work
from stpme_db.udfs.trajectories import EARLIEST, LATEST

LEAST_ROOM_FIXES = 1000


class Routes(NamedTuple):
    """Trajectory i has the rows `offsets[i]` to `offsets[i + 1]`, or a problem."""

    rows: Records
    offsets: Ints
    problems: Bytes


class RoadModel:
    """Safe to call from several threads. `goals` has rows of lon, lat and probability for each trajectory."""

    def __init__(self, roads: Roads, edge_id: Ints, calibration: Calibration, delays: Delays) -> None:
        self.roads, self.edge_id, self.calibration, self.delays = roads, edge_id, calibration, delays
        self._idle: list[Work] = []

    @contextmanager
    def work_for(self, tracks: Tracks) -> Iterator[Work]:
        """Scratch arrays, reused from call to call: fresh memory would cost a short query more than its work."""
        fixes = max(np.diff(tracks.offsets).max(initial=0), LEAST_ROOM_FIXES)
        try:
            work = self._idle.pop()
        except IndexError:
            work = None
        if work is None or len(work.fixes) <= fixes:
            work = make_work(len(self.roads.network.links), fixes)
        yield work
        self._idle.append(work)

    def match(self, tracks: Tracks) -> Routes:
        with self.work_for(tracks) as work:
            return _routes(tracks, 0, lambda routes: match_routes(self.roads, work, tracks, *routes))

    def predict(self, tracks: Tracks, goals: Floats, unanswered: Bytes) -> Routes:
        """A route's delay is spread over its edges in proportion to their times."""
        drives = np.zeros(len(goals), DRIVE_AHEAD)
        with self.work_for(tracks) as work:
            routes = _routes(
                tracks, unanswered, lambda routes: predict_routes(self.roads, work, tracks, goals, drives, *routes)
            )
        delay_s = self.delays.of(tracks, drives["lon"], drives["lat"], drives["s"], self.roads.clock)
        lateness = np.repeat(delay_s / np.maximum(drives["s"], 1), np.diff(routes.offsets))
        now_ts = np.repeat(last_ts(tracks), np.diff(routes.offsets))
        for time in ("enter_ts", "exit_ts"):
            routes.rows[time] += (lateness * np.maximum(routes.rows[time] - now_ts, 0)).astype(np.int64)
        return routes

    def positions(self, tracks: Tracks, asked: Ints, goals: Floats, variant: str = "full") -> Records:
        answers, now_ts = np.zeros(len(asked), POSITION), last_ts(tracks)
        answers["problem"][asked < tracks.ts[tracks.offsets[:-1]]] = problems.TOO_EARLY
        answers["problem"][asked > now_ts + problems.MAX_AHEAD_S * SECOND] = problems.TOO_LATE
        answers["problem"][(asked <= EARLIEST) | (asked >= LATEST)] = problems.NO_TS
        with self.work_for(tracks) as work:
            find_positions(self._variant(variant), work, tracks, asked, goals, answers)
        answers["radius_m"] *= self.calibration.radius_factors(asked / SECOND - now_ts / SECOND)
        return answers

    def times(self, tracks: Tracks, lon: Floats, lat: Floats, variant: str = "full") -> Records:
        answers = np.zeros(len(lon), MOMENT)
        is_place = (abs(lon) <= 180) & (abs(lat) <= 90)
        answers["problem"][~is_place] = problems.NO_PLACE
        lon, lat = np.where(is_place, lon, 0), np.where(is_place, lat, 0)
        with self.work_for(tracks) as work:
            find_times(self._variant(variant), work, tracks, lon, lat, answers)
        delay_s = self.delays.of(tracks, lon, lat, answers["s"], self.roads.clock)
        self.calibration.correct_times(answers, tracks, delay_s, is_at_place(tracks, lon, lat))
        return answers

    def _variant(self, name: str) -> Roads:
        if name not in VARIANTS:
            raise UsageError(f"no variant named {name!r}; the variants are {', '.join(VARIANTS)}")
        return self.roads._replace(variant=VARIANTS.index(name))


def no_goals(tracks: Tracks) -> Floats:
    return np.zeros((len(tracks.offsets) - 1, 0, 3))


def _routes(tracks: Tracks, unanswered: Bytes | int, fill: Callable[[Routes], None]) -> Routes:
    """Run a kernel that writes rows, and run it again with more room if they did not fit."""
    count, room = len(tracks.offsets) - 1, 16 * len(tracks.ts) + 1024
    while True:
        routes = Routes(np.empty(room, ROW), np.zeros(count + 1, np.int64), np.full(count, unanswered, np.uint8))
        fill(routes)
        if routes.offsets[-1] <= room:
            return routes._replace(rows=routes.rows[: routes.offsets[-1]])
        room = routes.offsets[-1]
