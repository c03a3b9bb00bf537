"""When each test trip is asked about."""

import math
from typing import NamedTuple

from stpme_db.engine.job import Job
from stpme_db.engine.steps import SqlFile, Table
from stpme_db.evaluation.options import EvaluateOptions
from stpme_db.udfs.errors import UsageError

SQL = SqlFile("evaluation/queries")

TICKS_A_TRIP = 5  # of the median duration
MOST_QUERIES, MOST_QUERIED_FIXES = 200_000, 20_000_000  # the fixes are those of all the queries together


class Queries(NamedTuple):
    table: Table  # made by the step queries
    every_s: int | None  # None for the papers' protocol
    notes: list[str]


def make_queries(job: Job, test_trips: Table, options: EvaluateOptions) -> Queries:
    if options.protocol == "clock":
        return _ask_by_the_clock(job, test_trips, options.every_s)
    moments = job.make(SQL.moments_at_shares, test_trips=test_trips)
    return Queries(job.make(SQL.queries, test_trips=test_trips, moments=moments), None, [])


def _ask_by_the_clock(job: Job, test_trips: Table, given_s: int | None) -> Queries:
    board = job.row(SQL.board, test_trips=test_trips)
    least_s = max(board["trip_seconds"] / MOST_QUERIES, board["fix_seconds"] / MOST_QUERIED_FIXES)
    wanted_s = given_s or max(round(board["typical_s"] / TICKS_A_TRIP), 1)
    every_s = wanted_s * math.ceil(least_s / wanted_s) if given_s else max(wanted_s, math.ceil(least_s))
    moments = job.make(SQL.moments_by_the_clock, test_trips=test_trips, every_s=every_s, interval_s=board["interval_s"])
    if not job.row(SQL.query_count, moments=moments)["queries"]:
        raise UsageError(f"no trip is under way at any tick, with one every {every_s:,} s; give a smaller every_s")
    is_slowed = every_s > (given_s or max(wanted_s, board["typical_s"]))
    slowed = f"asked every {every_s:,} s, to bound the work: fewer or shorter trips would be asked more often"
    queries = job.make(SQL.queries, test_trips=test_trips, moments=moments)
    return Queries(queries, every_s, [slowed] if is_slowed else [])
