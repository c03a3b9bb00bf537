"""Asking a model about one trip from Python, through the same kernels as SQL but with no query to plan."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa

from stpme_db.destinations.predictors import DestinationPredictor, Ranker
from stpme_db.engine.job import current_database
from stpme_db.extension.registration import session_of, underlying
from stpme_db.extension.session import Session
from stpme_db.udfs.answers import NO_CELL
from stpme_db.udfs.arrow_in import read_trajectories
from stpme_db.udfs.arrow_out import lists
from stpme_db.udfs.clock import SECOND
from stpme_db.udfs.errors import PROBLEM_TEXTS, Problem, UsageError
from stpme_db.udfs.hashing import object_key
from stpme_db.udfs.jit import Ints, read_only
from stpme_db.udfs.trajectories import NO_TIME, Cleaned, Trajectories, clean

Fixes = Iterable[Mapping[str, Any] | Sequence[Any] | None] | None

FIXES_HINT = "each fix must be a dict with ts, lon and lat, or a tuple of them, where ts is a datetime"


class Prediction(NamedTuple):
    """A row of `predict_destination`."""

    rank: int
    cell_id: int | None = None
    lon: float | None = None
    lat: float | None = None
    probability: float | None = None
    arrival_ts: datetime | None = None
    problem: str | None = None


class Arrival(NamedTuple):
    """The value of `estimate_arrival`."""

    lon: float | None = None
    lat: float | None = None
    radius_m: float | None = None
    ts: datetime | None = None
    earliest: datetime | None = None
    latest: datetime | None = None
    problem: str | None = None


class Model:
    """A stored model, on either kind of connection. It follows retraining, and threads may share it.

    A fix is a dict with `ts`, `lon` and `lat`, as DuckDB returns them, a tuple in that order, or a row of a data frame.
    `ts` is a datetime or ISO 8601 text, in the model's time zone if it has none, or seconds since 1970. Times come back
    in UTC.
    """

    def __init__(self, con: duckdb.DuckDBPyConnection, name: str = "default") -> None:
        self.name = name
        self._con = underlying(con)
        self._database = current_database(self._con)
        self._loaded: dict[str, tuple[int, Any]] = {}
        self._predictor("destination")

    def predict_destination(self, fixes: Fixes, k: int | None = 5, object_id: object = None) -> list[Prediction]:
        """The rows of the SQL function, as named tuples."""
        return _predictions(self._predictor("destination"), fixes, k, object_id)

    def predict_next_cell(self, fixes: Fixes, k: int | None = 5) -> list[Prediction]:
        """The rows of the SQL function, as named tuples."""
        return _predictions(self._predictor("next cell"), fixes, k, None)

    def estimate_arrival(self, fixes: Fixes, object_id: object = None) -> Arrival:
        """The value of the SQL function, as a named tuple."""
        predictor: DestinationPredictor = self._predictor("destination")
        trip, _, problems = _read(predictor, fixes)
        if problem := problems.item():
            return Arrival(problem=PROBLEM_TEXTS[problem])
        lon, lat, radius_m, *seconds = [field.item() for field in predictor.arrive(trip, _keys(object_id))]
        if math.isnan(lon):
            return Arrival(problem=PROBLEM_TEXTS[Problem.NO_MATCH])
        now = trip.ts.item(-1) / SECOND
        ts, earliest, latest = [datetime.fromtimestamp(now + after, UTC) for after in seconds]
        return Arrival(lon, lat, radius_m, ts, earliest, latest)

    def _predictor(self, kind: str) -> Any:
        commits = Session.commits
        loaded = self._loaded.get(kind)
        if loaded is None or loaded[0] != commits:
            handle = session_of(self._con).newest(self._database, kind, self.name)
            loaded = self._loaded[kind] = commits, handle.value
        return loaded[1]


def _predictions(ranker: Ranker, fixes: Fixes, k: int | None, object_id: object) -> list[Prediction]:
    trip, _, problems = _read(ranker, fixes)
    if problem := problems.item():
        return [Prediction(1, problem=PROBLEM_TEXTS[problem])]
    cells, lon, lat, probability, seconds = ranker.rank(trip, _keys(object_id), k)
    now, ids, rows = trip.ts.item(-1) / SECOND, ranker.places.cell_id, []
    for i, cell in enumerate(cells.tolist()[0]):
        if cell != NO_CELL:
            arrival = datetime.fromtimestamp(now + seconds.item(i), UTC)
            rows.append(Prediction(i + 1, ids.item(cell), lon.item(i), lat.item(i), probability.item(i), arrival))
    return rows or [Prediction(1, problem=PROBLEM_TEXTS[Problem.NO_MATCH])]


def _read(ranker: Ranker, fixes: Fixes) -> Cleaned:
    if hasattr(fixes, "__arrow_c_stream__"):
        frame = pa.chunked_array(fixes).combine_chunks()
        return read_trajectories(lists(np.array([0, len(frame)]), frame), ranker.basis.space.clock, ranker.basis.region)
    times, lons, lats, timezone = [], [], [], ranker.basis.header.timezone
    try:
        for fix in () if fixes is None else fixes:
            ts, lon, lat = (fix["ts"], fix["lon"], fix["lat"]) if isinstance(fix, dict) else _fields(fix)
            times.append(_microseconds(ts, timezone))
            lons.append(lon)
            lats.append(lat)
        size = len(times)
        whole, degrees = read_only(np.array([0, size, *times], np.int64)), read_only(np.array(lons + lats, np.float64))
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(f"{FIXES_HINT} ({error!r})") from None
    return clean(Trajectories(whole[:2], whole[2:], degrees[:size], degrees[size:]), ranker.basis.region)


def _fields(fix: Any) -> Sequence[Any]:
    if isinstance(fix, tuple) and not hasattr(fix, "_asdict"):
        return fix
    if isinstance(fix, Mapping | tuple):
        named = fix if isinstance(fix, Mapping) else fix._asdict()  # type: ignore[attr-defined]
        return named["ts"], named["lon"], named["lat"]
    return (None, None, None) if fix is None else fix


def _microseconds(ts: Any, timezone: str) -> int:
    if type(ts) is datetime and ts.tzinfo:
        return round(ts.timestamp() * SECOND)
    if ts is None or ts != ts:  # pandas' NaT, or NaN
        return NO_TIME
    if isinstance(ts, str):
        ts = datetime.fromisoformat(ts)
    if isinstance(ts, datetime):
        ts = (ts if ts.tzinfo else ts.replace(tzinfo=ZoneInfo(timezone))).timestamp()
    return round(ts * SECOND) if abs(ts) < 1e12 else NO_TIME


def _keys(object_id: object) -> Ints:
    return _keys_of_text("" if object_id is None else str(object_id))


@lru_cache(100_000)
def _keys_of_text(text: str) -> Ints:
    return np.array([object_key(np.frombuffer(text.encode(), np.uint8))], np.int64)
