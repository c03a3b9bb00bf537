"""What a time's spelling leaves open: the order of day and month, the time zone, and the hour that comes twice."""

import re

import numpy as np
import pyarrow as pa

from stpme_db.job import Job
from stpme_db.loading.columns import words_of
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.roles import Roles
from stpme_db.loading.sheets import Sheet
from stpme_db.udfs.clock import DAY, HOUR, Clock
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.repeated_hour import in_second_pass

EARLIEST, LATEST = DAY, 130 * 365 * DAY  # a receiver with no time yet says 1970; `clock_of` is exact to 2100
NUMERIC_DATE = r"^\W*(?:[A-Za-z]+,? +)?(\d\d?[-/.] ?\d\d?[-/.] ?\d+)"


def date_order(job: Job, roles: Roles, options: LoadOptions) -> str:
    """Settled by all the dates of the view `spelled`, if its first ones are of the kind 01/02/2024."""
    if options.time_format not in (None, "epoch seconds"):
        return str(options.time_format)
    name = roles.names.get("date") or roles.names.get("ts")
    if not name or not any(re.match(NUMERIC_DATE, value) for value in roles.values(name)):
        return "unknown"
    found, advice = (
        job.row("trips/spelling/date_orders", pattern=NUMERIC_DATE),
        "set time_format := 'day first' or 'month first'",
    )
    if found["year_first"]:
        raise UsageError(f"dates such as {found['year_first']} may have the year first; {advice} or 'year first'")
    if found["day_first"] and found["month_first"]:
        raise UsageError(
            f"{name} has both {found['day_first']} and {found['month_first']}; load them apart, or {advice}"
        )
    if found["either"] and not (found["day_first"] or found["month_first"]):
        raise UsageError(f"dates such as {found['either']} could have the day or the month first; {advice}")
    return "month first" if found["month_first"] else "day first"


def reason_for_utc(sheet: Sheet, roles: Roles) -> str | None:
    """Why times that give no zone are in UTC in this sheet, if they are."""
    words = "".join(words_of(roles.names.get(role, "")) for role in ("ts", "date"))
    if re.search(" (utc|gmt|zulu) ", words):
        return "as their column's name says"
    if sheet.is_track:
        return "as in all GPX"
    is_ais = any(words_of(name) == " mmsi " for name in sheet.columns) or " base date time " in words
    return "as in all AIS" if is_ais and " local " not in words else None


def steady_offset(clock: Clock, first_ts: int, last_ts: int) -> int | None:
    """The clock's offset between two times, unless it changes."""
    first, last = np.searchsorted(clock.changes, [first_ts - DAY, last_ts + DAY])
    return int(clock.offsets[first]) if first == last else None


def settle_repeated_hours(job: Job, clock: Clock, first_ts: int, last_ts: int) -> None:
    """Where the clocks go back, a wall-clock time means the first pass unless this finds that it is the second."""
    for change in np.flatnonzero((clock.changes > first_ts - DAY) & (clock.changes < last_ts + DAY)):
        before, after = map(int, clock.offsets[change : change + 2])
        if after < before:
            start, end = int(clock.changes[change]) + after, int(clock.changes[change]) + before
            fixes = job.arrays("trips/reading/repeated_hour", start=start, end=end, margin=HOUR)
            job.con.register("second_pass", pa.table({"row": fixes["row"][in_second_pass(start, end, **fixes)]}))
            job.run("trips/reading/second_pass", offset=after)
