"""When each test trip is asked about, and the group that it belongs to."""

import math
from typing import NamedTuple

from stpme_db.engine.job import Job
from stpme_db.engine.names import quoted
from stpme_db.evaluation.options import EvaluateOptions
from stpme_db.udfs.clock import clock_of
from stpme_db.udfs.errors import UsageError

TICKS_A_TRIP = 5  # of the median duration
MOST_QUERIES, MOST_FIXES = 200_000, 20_000_000  # the fixes are those of all the queries together


class Ticks(NamedTuple):
    every_s: int | None  # None for the papers' protocol
    notes: list[str]


def make_queries(job: Job, options: EvaluateOptions) -> Ticks:
    """Make the job's view `queries` of its `test_trips`."""
    if options.protocol == "shares":
        job.run("evaluation/ask_at_shares")
        ticks = Ticks(None, [])
    else:
        ticks = _ask_by_the_clock(job, options.every_s)
    job.run("evaluation/queries")
    return ticks


def _ask_by_the_clock(job: Job, given_s: int | None) -> Ticks:
    board = job.row("evaluation/board")
    least_s = max(board["trip_seconds"] / MOST_QUERIES, board["fix_seconds"] / MOST_FIXES)
    wanted_s = given_s or max(round(board["typical_s"] / TICKS_A_TRIP), 1)
    every_s = wanted_s * math.ceil(least_s / wanted_s) if given_s else max(wanted_s, math.ceil(least_s))
    if not job.row("evaluation/ask_by_the_clock", every_s=every_s, interval_s=board["interval_s"])["queries"]:
        raise UsageError(f"no trip is under way at any tick, with one every {every_s:,} s; give a smaller every_s")
    is_slowed = every_s > (given_s or max(wanted_s, board["typical_s"]))
    slowed = f"asked every {every_s:,} s, to bound the work: fewer or shorter trips would be asked more often"
    return Ticks(every_s, [slowed] if is_slowed else [])


def read_groups(job: Job, options: EvaluateOptions, timezone: str) -> None:
    """Make the job's table `trip_groups` from its `source`. It is empty with no `group_by`."""
    job.tables["group_column"] = "NULL"
    if options.group_by is not None:
        columns = {name.lower(): name for name in job.columns("source") if name.lower() != "traj"}
        if options.group_by.lower() not in columns:
            known = f"it has {', '.join(columns.values())}" if columns else "it has only traj"
            raise UsageError(f"{options.source} has no column {options.group_by!r} to group by; {known}")
        job.tables["group_column"] = quoted(columns[options.group_by.lower()])
        job.con.execute("SET SESSION TimeZone = ?", [timezone])  # in which a column of times is written as text
    job.run("evaluation/trip_groups", clock=job.lend(clock_of(timezone)))
