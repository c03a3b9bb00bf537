"""The trips that are going on at the end of a source, for predicting. Nothing here is stored."""

import pyarrow as pa
import pyarrow.compute as pc

from stpme_db.loading.cutting import batches
from stpme_db.loading.reading import Reading
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.logs import Rule


def trips_under_way(reading: Reading, as_of: pa.Array) -> pa.Table | None:
    """See sql/trips/live/under_way.sql. None if there is no usable fix up to then."""
    job = reading.job
    job.con.register("asked", pa.table({"as_of": as_of}))
    ((until, is_read),) = job.run("trips/live/until", clock=job.lend(clock_of(reading.timezone()))).fetchall()
    if not is_read:
        raise UsageError(f"as_of must be a time, such as now() or '2024-03-01 08:30:00+01', and not {as_of[0]}")
    if not _find_last_trips(reading):
        return None
    return job.table("trips/live/under_way", as_of=until, stop_m=reading.options.stop_m)


def trips_to_predict(reading: Reading) -> None:
    """Make the job's table `to_predict`: see sql/trips/live/to_predict.sql."""
    if not _find_last_trips(reading, every_id=True):
        reading.job.run("trips/live/no_last_trips")
    reading.job.run("trips/live/to_predict")


def _find_last_trips(reading: Reading, every_id: bool = False) -> bool:
    """Make the job's table `last_trips`: those that end their logs."""
    found = []
    for batch in batches(reading, with_motion=False, keeps_short_trips=True):
        trips = batch.trips()
        has_id = pc.is_in(trips["rule"], pa.array([Rule.TRIP_ID.name.lower(), Rule.UNFINISHED.name.lower()]))
        found.append(trips.filter(pc.or_(trips["ends_log"], has_id) if every_id else trips["ends_log"]))
    if found:
        reading.job.con.register("last_trips", pa.concat_tables(found))
    return bool(found)
