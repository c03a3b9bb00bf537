"""Generated fleets that are not taxis, near Bergen."""

import numpy as np
import pyarrow as pa

from stpme_db.udfs.arrow_out import lists, structs, timestamps
from stpme_db.udfs.geo import METRES_PER_DEGREE

MONDAY_S = 1_780_264_800  # midnight there, on 1 June 2026


def degrees(metres):
    """The longitudes and latitudes of some points, given in metres east and north."""
    return ([5.0, 60.0] + np.reshape(metres, (-1, 2)) / METRES_PER_DEGREE * [2, 1]).T.copy()


def trips_table(objects, seconds, metres):
    """From a list of each trip's times, and one of its positions."""
    lon, lat = degrees(np.concatenate(metres))
    fixes = structs(ts=timestamps((np.concatenate(seconds) * 1e6).astype(np.int64)), lon=lon, lat=lat)
    return pa.table({"object_id": objects, "traj": lists(np.cumsum([0, *map(len, seconds)]), fixes)})


def shuttles(count, size_m, speed_mps, seed, objects=12, stops=9):
    """Objects that each go to and fro among three of some stops, on bowed paths."""
    layout, random = np.random.default_rng(0), np.random.default_rng(seed)
    places, own = layout.uniform(0, size_m, (stops, 2)), np.argsort(layout.random((objects, stops)))[:, :3]
    who, turn = random.integers(objects, size=count), random.integers(3, size=count)
    start, end = places[own[who, turn]], places[own[who, (turn + 1 + (random.random(count) < 0.1)) % 3]]
    done = np.linspace(0, 1, 20)[None, :, None]
    bow = np.sin(np.pi * done) * random.normal(0.1, 0.02, (count, 1, 1)) * ((end - start)[:, None, ::-1] * [1, -1])
    metres = start[:, None] + done * (end - start)[:, None] + bow + random.normal(0, size_m / 2000, (count, 20, 2))
    seconds = np.linalg.norm(end - start, axis=1) / speed_mps * random.lognormal(0, 0.08, count)
    ts = 1.78e9 + (seed + random.random((count, 1))) * 3e6 + done[..., 0] * seconds[:, None]
    return trips_table(who, ts, metres)


def buses(days, runs_a_day=400, routes=40, hours=(6, 22)):
    """Runs out and back along winding routes, with a fix every two minutes. A bus keeps a route for one day only."""
    lines, objects, seconds, metres = np.random.default_rng(0).uniform(0, 12_000, (routes, 4, 2)), [], [], []
    for day in days:
        random = np.random.default_rng(day)
        route_of = random.permutation(routes)
        for bus in random.integers(routes, size=runs_a_day):
            corners = lines[route_of[bus], :: random.choice([1, -1])]
            at_s = np.cumsum([0, *np.hypot(*np.diff(corners, axis=0).T) / 7 * random.lognormal(0, 0.05, 3)])
            gone_s = np.arange(0, at_s[-1] + 120, 120)
            objects.append(f"bus {bus}")
            seconds.append(MONDAY_S + day * 86400 + random.uniform(*hours) * 3600 + gone_s)
            on_line = np.column_stack([np.interp(gone_s, at_s, axis) for axis in corners.T])
            metres.append(on_line + random.normal(0, 8, on_line.shape))
    return trips_table(objects, seconds, metres)
