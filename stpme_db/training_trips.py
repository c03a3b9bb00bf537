"""From the table that a user named to the clean trips that training reads."""

from stpme_db.engine.job import Job
from stpme_db.udfs.clock import clock_of, timezone_at
from stpme_db.udfs.errors import UsageError

NO_USABLE_TRIP = (
    "no trip has two usable fixes, so there is nothing to learn; check that lon and lat are degrees, and not swapped"
)


def prepare_trips(job: Job, timezone: str | None) -> str:
    """Make the job's table `training_trips` from its `source`, and return the time zone: given, or found."""
    job.report("Cleaning trips")
    require_traj(job.columns("source"))
    if not timezone:
        job.run("training_trips/start_places")
        timezone = timezone_of_start_places(job)
    clean_trips(job, timezone)
    if not job.con.table("training_trips").limit(1).fetchall():
        raise UsageError(NO_USABLE_TRIP)
    return timezone


def clean_trips(job: Job, timezone: str) -> None:
    job.run("training_trips/training_trips", clock=job.lend(clock_of(timezone)))


def require_traj(columns: list[str]) -> None:
    if "traj" not in map(str.lower, columns):
        raise UsageError(
            f"a table of trips needs the column traj, and this has only {', '.join(columns)}; "
            "make trips from fixes with CALL load_trips(…)"
        )


def timezone_of_start_places(job: Job) -> str:
    place = job.row("training_trips/busiest_place")
    return "UTC" if place["lon"] is None else timezone_at(**place)
