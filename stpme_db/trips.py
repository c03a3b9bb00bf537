"""From the table that a user named to the clean trips that training reads."""

from stpme_db.job import Job
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.errors import UsageError


def prepare_trips(job: Job, timezone: str | None) -> str:
    """Make the job's table `training_trips` from its `source`, and return the time zone: given, or found."""
    job.report("Cleaning trips")
    columns = job.columns("source")
    if "traj" not in map(str.lower, columns):
        raise UsageError(
            f"a table of trips needs the column traj, and this has only {', '.join(columns)}; "
            "make trips from fixes with CALL load_trips(…)"
        )
    timezone = timezone or _timezone_of_source(job)
    job.run("training_trips", clock=job.lend(clock_of(timezone)))
    if not job.con.table("training_trips").limit(1).fetchall():
        raise UsageError(
            "no trip has two usable fixes, so there is nothing to learn; check that lon and lat are degrees, "
            "and not swapped"
        )
    return timezone


def timezone_at(lon: float, lat: float) -> str:
    import tzfpy  # a large library that predicting does not need

    return tzfpy.get_tz(lon, lat) or "UTC"


def _timezone_of_source(job: Job) -> str:
    place = job.row("busiest_place")
    return "UTC" if place["lon"] is None else timezone_at(**place)
