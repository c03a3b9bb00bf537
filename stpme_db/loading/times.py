"""What parsing must know of a layout's times: the order of day and month, and a zone that the source fixes."""

import re
from typing import NamedTuple

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.loading.columns import words_of
from stpme_db.loading.layouts import SourceLayout
from stpme_db.loading.options import LoadOptions
from stpme_db.loading.roles import Roles
from stpme_db.udfs.clock import DAY, SECOND
from stpme_db.udfs.errors import UsageError

PARSING = SqlFile("trips/parsing")
EARLIEST, LATEST = DAY, 130 * 365 * DAY  # a receiver with no time yet says 1970; `clock_of` is exact to 2100
NUMERIC_DATE = r"^\W*(?:[A-Za-z]+,? +)?(\d\d?[-/.] ?\d\d?[-/.] ?\d+)"


class FixedZone(NamedTuple):
    offset: int  # microseconds ahead of UTC
    text: str  # which it is, and why


class DateOrder(NamedTuple):
    to_read_by: str
    matters: bool = True  # whether another order would give other times


def date_order(job: Job, raw_fixes: Table, roles: Roles, options: LoadOptions, earlier: str | None) -> DateOrder:
    """The order of day and month, if the first dates are like 01/02/2024.

    It is the option, or else the order of `earlier` loads if no date contradicts that, or else what all dates allow.
    """
    role = "date" if "date" in roles.names else "ts"
    is_numeric = any(re.match(NUMERIC_DATE, value) for value in roles.first_values.get(role, []))
    if options.time_format not in (None, "epoch seconds"):
        return DateOrder(str(options.time_format), is_numeric)
    if not is_numeric:
        return DateOrder("unknown", matters=False)
    found = job.row(PARSING.date_orders, raw_fixes=raw_fixes, pattern=NUMERIC_DATE)
    advice = "set time_format := 'day first' or 'month first'"
    if earlier and not found["day_first" if earlier == "month first" else "month_first"]:
        return DateOrder(earlier)
    if found["year_first"]:
        raise UsageError(f"dates such as {found['year_first']} may have the year first; {advice} or 'year first'")
    if found["day_first"] and found["month_first"]:
        raise UsageError(
            f"{roles.names[role]} has both {found['day_first']} and {found['month_first']}; "
            f"load them apart, or {advice}"
        )
    if found["either"] and not (found["day_first"] or found["month_first"]):
        raise UsageError(f"dates such as {found['either']} could have the day or the month first; {advice}")
    return DateOrder("month first" if found["month_first"] else "day first", found["order_matters"])


def fixed_zone(layout: SourceLayout, roles: Roles) -> FixedZone | None:
    """The zone of the layout's times that give none, if its format or the name of their column fixes it."""
    name = name_of_times(roles)
    if match := re.search(r"(?i)(?:UTC|GMT) ?([-+])(\d\d?):?(\d\d)?", name):
        minutes = int(match[1] + "1") * (60 * int(match[2]) + int(match[3] or 0))
        return FixedZone(minutes * 60 * SECOND, f"{match[0]}, as their column's name says")
    if re.search(r" (utc|gmt|zulu)|(utc|gmt)(?<!mgmt) ", words_of(name)):
        return FixedZone(0, "UTC, as their column's name says")
    if layout.utc_reason:
        return FixedZone(0, f"UTC, {layout.utc_reason}")
    is_ais = roles.mentions("mmsi|base date time") and " local " not in words_of(name)
    return FixedZone(0, "UTC, as in all AIS") if is_ais else None


def name_of_times(roles: Roles) -> str:
    return " ".join(roles.names[role] for role in ("ts", "date") if role in roles.names)
