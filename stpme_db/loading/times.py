"""What a time's spelling leaves open: the order of day and month, the time zone, and the hour that comes twice."""

import re
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from stpme_db.engine.job import Job
from stpme_db.loading.columns import words_of
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.roles import Roles
from stpme_db.loading.sheets import Sheet
from stpme_db.udfs.clock import DAY, HOUR, SECOND, Clock
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.repeated_hour import in_second_pass

EARLIEST, LATEST = DAY, 130 * 365 * DAY  # a receiver with no time yet says 1970; `clock_of` is exact to 2100
NUMERIC_DATE = r"^\W*(?:[A-Za-z]+,? +)?(\d\d?[-/.] ?\d\d?[-/.] ?\d+)"
ZONE_WORD = "[ecmp][sd]t|[wce]es?t|ae[sd]t|[bijk]st|msk|sgt|hkt"


class FixedZone(NamedTuple):
    offset: int  # microseconds ahead of UTC
    text: str  # which it is, and why


class DateOrder(NamedTuple):
    to_read_by: str
    matters: bool = True  # whether another order would give other times


def date_order(job: Job, roles: Roles, options: LoadOptions, earlier: str | None) -> DateOrder:
    """Settled by all the dates of the view `spelled`, if its first ones are like 01/02/2024, or else as `earlier`."""
    name = roles.names.get("date") or roles.names.get("ts")
    is_numeric = any(re.match(NUMERIC_DATE, value) for value in roles.values(name)) if name else False
    if options.time_format not in (None, "epoch seconds"):
        return DateOrder(str(options.time_format), is_numeric)
    if not is_numeric:
        return DateOrder("unknown", matters=False)
    found = job.row("trips/spelling/date_orders", pattern=NUMERIC_DATE)
    advice = "set time_format := 'day first' or 'month first'"
    if earlier and not found["day_first" if earlier == "month first" else "month_first"]:
        return DateOrder(earlier)
    if found["year_first"]:
        raise UsageError(f"dates such as {found['year_first']} may have the year first; {advice} or 'year first'")
    if found["day_first"] and found["month_first"]:
        raise UsageError(
            f"{name} has both {found['day_first']} and {found['month_first']}; load them apart, or {advice}"
        )
    if found["either"] and not (found["day_first"] or found["month_first"]):
        raise UsageError(f"dates such as {found['either']} could have the day or the month first; {advice}")
    return DateOrder("month first" if found["month_first"] else "day first", found["order_matters"])


def fixed_zone(sheet: Sheet, roles: Roles) -> FixedZone | None:
    """The zone of the sheet's times that give none, if its format or the name of their column fixes it."""
    name = _name_of_times(roles)
    if match := re.search(r"(?i)(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?", name):
        minutes = int(match[1] + "1") * (60 * int(match[2]) + int(match[3] or 0))
        return FixedZone(minutes * 60 * SECOND, f"{match[0]}, as their column's name says")
    if re.search(r" (utc|gmt|zulu)|(utc|gmt)(?<!mgmt) ", words_of(name)):
        return FixedZone(0, "UTC, as their column's name says")
    if sheet.why_utc:
        return FixedZone(0, f"UTC, {sheet.why_utc}")
    is_ais = roles.mentions("mmsi|base date time") and " local " not in words_of(name)
    return FixedZone(0, "UTC, as in all AIS") if is_ais else None


def refuse_other_zone(roles: Roles, zone: str, ts: int) -> None:
    """A zone that a sheet mentions may be that of its times or that of its objects, which matters if they differ."""
    mentioned = roles.values(roles.names["timezone"]) if "timezone" in roles.names else []
    mentioned += [word.upper() for word in words_of(_name_of_times(roles)).split()[1:] if re.fullmatch(ZONE_WORD, word)]
    seasons = [datetime.fromtimestamp(ts / SECOND + days * 86400, ZoneInfo(zone)) for days in (0, 120, 240)]
    own = {zone, *(name for at in seasons for name in (at.tzname(), f"{at:%z}", at.isoformat()[-6:]))}
    for other in (name for name in mentioned if name.strip() not in own):
        raise UsageError(
            f"the source mentions the time zone {other}, and its fixes are in {zone}; say which its times are in, "
            f"with a name such as timezone := '{zone}' or 'UTC'"
        )


def _name_of_times(roles: Roles) -> str:
    return " ".join(roles.names[role] for role in ("ts", "date") if role in roles.names)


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
            fixes = job.arrays(
                "trips/reading/repeated_hour", start=start, end=end, before=before, after=after, margin=HOUR
            )
            job.con.register("second_pass", pa.table({"row": fixes["row"][in_second_pass(start, end, **fixes)]}))
            job.run("trips/reading/second_pass", offset=after)
