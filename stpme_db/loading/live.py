"""The trips that are going on at the end of a source, for predicting. Nothing here is stored."""

import pyarrow as pa
import pyarrow.compute as pc

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.loading.cleaning import Fixes
from stpme_db.loading.cutting import cut
from stpme_db.loading.moves import METRES
from stpme_db.udfs.clock import SECOND, clock_of
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.cuts import LEAST_GAP
from stpme_db.udfs.loading.logs import RULES, Rule

LIVE = SqlFile("trips/live")


def find_trips_under_way(job: Job, fixes: Fixes, as_of: pa.Array) -> Table:
    """One row for each object that is on a trip at the one time in `as_of`. Later fixes are deleted from `fixes`."""
    until = _microseconds(job, fixes, as_of)
    job.run(
        LIVE.rewind,
        fixes=fixes.parsed,
        utc_fixes=fixes.in_utc,
        usable_fixes=fixes.usable,
        as_of=until,
        says_finished=fixes.has("finished"),
        is_trip_a_row=fixes.has_trip_a_row,
    )
    last_trips = _last_trips(job, fixes, with_every_id=False)
    job.run(METRES.metres_macro)
    job.run(LIVE.standing_macros)
    stop_m = fixes.source.options.stop_m
    return job.make(LIVE.under_way, last_trips=last_trips, usable_fixes=fixes.usable, as_of=until, stop_m=stop_m)


def find_trips_to_predict(job: Job, fixes: Fixes, as_of: str | None) -> Table:
    """One row for each trip to predict, and one with the cause for each object that has none."""
    if as_of is None:
        return job.make(LIVE.to_predict, fixes=fixes.parsed, last_trips=_last_trips(job, fixes, with_every_id=True))
    objects = job.make(LIVE.objects, fixes=fixes.parsed)
    under_way = find_trips_under_way(job, fixes, pa.array([as_of]))
    return job.make(LIVE.to_predict_as_of, objects=objects, under_way=under_way)


def _microseconds(job: Job, fixes: Fixes, as_of: pa.Array) -> int:
    if as_of.null_count:
        gap = (fixes.source.options.gap_s or 0) * SECOND or LEAST_GAP
        return job.row(LIVE.newest_time, usable_fixes=fixes.usable, gap=gap)["ts"]
    if getattr(as_of.type, "tz", None):  # such as now(); this spares planning the large macro that parses times
        return as_of.cast(pa.timestamp("us"), safe=False)[0].value
    asked, clock = job.view_of(pa.table({"as_of": as_of})), job.register(clock_of(fixes.timezone))
    if (ts := job.row(LIVE.parsed_as_of, asked=asked, clock=clock)["ts"]) is None:
        raise UsageError(f"as_of must be a time, such as now() or '2024-03-01 08:30:00+01', and not {as_of[0]}")
    return ts


def _last_trips(job: Job, fixes: Fixes, *, with_every_id: bool) -> Table:
    """The trips that end their logs, and with `with_every_id` also all that have an id in the source."""
    found, by_id = [], pa.array([RULES[Rule.TRIP_ID], RULES[Rule.UNFINISHED]])
    for batch in cut(job, fixes, with_motion=True, keeps_short_trips=True):
        trips = batch.trips()
        found.append(trips.filter(pc.or_(trips["ends_log"], pc.and_(pc.is_in(trips["rule"], by_id), with_every_id))))
    last_trips = job.make(LIVE.last_trips)
    if found:
        job.run(LIVE.add_last_trips, last_trips=last_trips, new_trips=job.view_of(pa.concat_tables(found)))
    return last_trips
