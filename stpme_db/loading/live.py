"""The trips that are going on at the end of a source, for predicting. Nothing here is stored."""

import pyarrow as pa
import pyarrow.compute as pc

from stpme_db.loading.cutting import batches
from stpme_db.loading.reading import Reading
from stpme_db.udfs.clock import SECOND, clock_of
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.cuts import LEAST_GAP
from stpme_db.udfs.loading.logs import RULES, Rule


def find_trips_under_way(reading: Reading, as_of: pa.Array) -> None:
    """Make the job's table `under_way`: see sql/trips/live/under_way.sql."""
    job, until = reading.job, _microseconds(reading, as_of)
    job.run("trips/live/hide", as_of=until, says_finished=reading.has("finished"), is_trip_a_row=reading.has_trip_a_row)
    _find_last_trips(reading, every_id=False)
    job.run("trips/live/under_way", as_of=until, stop_m=reading.options.stop_m)


def find_trips_to_predict(reading: Reading, as_of: str | None) -> None:
    """Make the job's table `to_predict`: see sql/trips/live/to_predict.sql."""
    if as_of is None:
        _find_last_trips(reading, every_id=True)
        reading.job.run("trips/live/to_predict")
    else:
        reading.job.run("trips/live/objects")
        find_trips_under_way(reading, pa.array([as_of]))
        reading.job.run("trips/live/to_predict_as_of")


def _microseconds(reading: Reading, as_of: pa.Array) -> int:
    job = reading.job
    if as_of.null_count:
        return job.row("trips/live/newest", gap=(reading.options.gap_s or 0) * SECOND or LEAST_GAP)["ts"]
    if getattr(as_of.type, "tz", None):  # such as now(), which need not wait for all the spellings to be planned
        return as_of.cast(pa.timestamp("us"), safe=False)[0].value
    job.con.register("asked", pa.table({"as_of": as_of}))
    if (ts := job.row("trips/live/as_of", clock=job.lend(clock_of(reading.timezone())))["ts"]) is None:
        raise UsageError(f"as_of must be a time, such as now() or '2024-03-01 08:30:00+01', and not {as_of[0]}")
    return ts


def _find_last_trips(reading: Reading, *, every_id: bool) -> None:
    """Make the job's table `last_trips`: those that end their logs, or also all that the source gives an id."""
    found, by_id = [], pa.array([RULES[Rule.TRIP_ID], RULES[Rule.UNFINISHED]])
    for batch in batches(reading, with_motion=True, keeps_short_trips=True):
        trips = batch.trips()
        found.append(trips.filter(pc.or_(trips["ends_log"], pc.and_(pc.is_in(trips["rule"], by_id), every_id))))
    reading.job.run("trips/live/last_trips")
    if found:
        reading.job.append("last_trips", pa.concat_tables(found).select(reading.job.columns("last_trips")))
