"""Making raw GPS logs by hand, and reading what load_trips makes of them."""

import csv
import math
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import pyarrow as pa

import stpme_db

MORNING = datetime(2024, 1, 31, 8, tzinfo=UTC)
MADRID = (-3.70, 40.42)


class Fix(NamedTuple):
    object_id: str
    ts: datetime
    lon: float
    lat: float


class Log:
    """One object's fixes, from what it does in turn. It only ever goes east."""

    def __init__(self, object_id="a", start=MORNING, at=MADRID, every_s=30):
        self.object_id, self.ts, (self.lon, self.lat), self.every_s = object_id, start, at, every_s
        self.fixes = []
        self._report()

    def drive(self, minutes, mps=10):
        for _ in range(round(minutes * 60 / self.every_s)):
            self._move(self.every_s, mps)
            self._report()
        return self

    def wait(self, minutes):
        return self.drive(minutes, mps=0)

    def vanish(self, minutes, mps=0):
        self._move(minutes * 60, mps)
        self._report()
        return self

    def _move(self, seconds, mps):
        self.ts += timedelta(seconds=seconds)
        self.lon = (self.lon + seconds * mps / (111_195 * math.cos(math.radians(self.lat))) + 180) % 360 - 180

    def _report(self):
        self.fixes.append(Fix(self.object_id, self.ts, round(self.lon, 6), self.lat))


def fleet():
    """Two vehicles, with two finished trips each."""
    logs = [Log("007"), Log("cab 2", at=(-3.72, 40.45))]
    return [fix for log in logs for fix in log.drive(10).wait(10).drive(5).wait(6).fixes]


def frame(fixes, **more):
    columns = {name: [getattr(fix, name) for fix in fixes] for name in Fix._fields}
    return pa.table(columns | more)


def write_csv(path, rows, header=Fix._fields, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([header, *rows] if header else rows)
    return path


def load(con, source, **options):
    """The number of fixes for each outcome."""
    source = frame(source) if isinstance(source, list) and isinstance(source[0], Fix) else source
    return {row["outcome"]: row["fixes"] for row in stpme_db.load_trips(con, source, **options)}


def trips_in(con, table="trips"):
    """Each trip as (fixes, finished), by object and time."""
    rows = con.sql(f"SELECT object_id, traj, finished FROM {table} ORDER BY object_id, start_ts").to_arrow_table()
    return [
        (
            [Fix(row["object_id"], fix["ts"].astimezone(UTC), fix["lon"], fix["lat"]) for fix in row["traj"]],
            row["finished"],
        )
        for row in rows.to_pylist()
    ]


def minutes_of(con, start=MORNING):
    """Each trip as (first minute, last minute, finished)."""
    return [
        (*((fix.ts - start).total_seconds() / 60 for fix in (fixes[0], fixes[-1])), finished)
        for fixes, finished in trips_in(con)
    ]


def fleet_trips():
    """What `trips_in` should give for `fleet`."""
    fixes = fleet()
    return [(fixes[first + start : first + end], True) for first in (0, 63) for start, end in ((0, 21), (40, 51))]
