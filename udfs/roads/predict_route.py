"""`predict_route`: the likeliest path from the last fix to the predicted destination."""

import numpy as np

from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.jit import Bytes, Floats, Ints, Records, kernel
from stpme_db.udfs.roads.goal import add_goal, drive_to_goal
from stpme_db.udfs.roads.model import Roads
from stpme_db.udfs.roads.observation import find_spots, read_around
from stpme_db.udfs.roads.paths import leg_around, schedule, trace_likeliest
from stpme_db.udfs.roads.problems import MAX_OFF_ROAD_M, PLACE_OFF_ROAD
from stpme_db.udfs.roads.route_rows import write_rows
from stpme_db.udfs.roads.space import to_point
from stpme_db.udfs.roads.tracks import Tracks
from stpme_db.udfs.roads.travel_time import time_quantile
from stpme_db.udfs.roads.work import Work

# The place that a route leads to, and the seconds to there from the last fix.
DRIVE_AHEAD = np.dtype([("lon", "f8"), ("lat", "f8"), ("s", "f8")])


@kernel
def predict_routes(
    roads: Roads,
    work: Work,
    tracks: Tracks,
    goals: Floats,
    drives: Records,
    rows: Records,
    offsets: Ints,
    problems: Bytes,
) -> None:
    """For the rows with no problem yet, write the route to the first of their goals that roads lead to."""
    work.state[0].rows = 0
    for t in range(len(problems)):
        now = tracks.offsets[t + 1] - 1
        for g in range(0 if problems[t] else goals.shape[1]):
            goal, problems[t] = to_point(goals[t, g, 0], goals[t, g, 1]), PLACE_OFF_ROAD
            if not goals[t, g, 2] or not find_spots(roads, work.candidates, goal, MAX_OFF_ROAD_M)[0]:
                continue
            origin_ts = read_around(roads, work, tracks, t, now)
            now_s = (tracks.ts[now] - origin_ts) / SECOND
            problems[t], k, last, _ = add_goal(roads, work, now_s, goal)
            if not problems[t]:
                count = trace_likeliest(work, last)
                first, _ = leg_around(work, count - 1, count)
                since_s, mean_s, spread = drive_to_goal(roads, work, k)
                end_s = max(since_s + time_quantile(mean_s, spread, 0.0), work.pieces[first - 1].end_s)
                schedule(work, first, count, end_s)
                write_rows(roads, work, first - 1, count, origin_ts, rows)
                drives[t].lon, drives[t].lat, drives[t].s = goals[t, g, 0], goals[t, g, 1], end_s - now_s
                break
        offsets[t + 1] = work.state[0].rows
