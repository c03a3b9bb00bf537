"""Collecting what the report shows."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from stpme_db.engine.job import Job
from stpme_db.engine.store import Header, find_header, headers_of
from stpme_db.evaluation.options import EvaluateOptions
from stpme_db.evaluation.scoring import scored
from stpme_db.reporting.options import ReportOptions
from stpme_db.training_trips import prepare_trips

Row = dict[str, Any]

MOST_CELLS, MOST_FLOWS, MOST_ROAD_PIECES = 4000, 40, 80_000  # which keep the page to a few megabytes
SHOWN_TRIPS, SCORED_TRIPS = 12, 20_000
TRACE_FIXES = 2_000_000
ROAD_HOURS = [3, 8, 13, 18]


@dataclass
class Contents:
    header: Header
    overview: Row
    cells: pa.Table
    flows: pa.Table
    entropies: list[Row]
    roads: pa.Table | None
    traces: pa.Table | None = None
    figures: list[Row] = field(default_factory=list)
    moments: list[Row] = field(default_factory=list)


def collect(job: Job, options: ReportOptions) -> Contents:
    job.report("Reading the model")
    job.variables["model"] = options.model
    headers = [header for header in headers_of(job) if header.model == options.model]
    header = find_header(headers_of(job), options.model, "destinations")
    settings, has_roads = header.settings, any(other.part == "roads" for other in headers)
    contents = Contents(
        header,
        job.row("report/overview", timezone=header.timezone),
        job.table("report/cells", slots=2 * settings["timeslots"], most_cells=MOST_CELLS),
        job.table("report/flows", coarsest=settings["region_level"], most=MOST_FLOWS),
        job.table("report/entropy_by_timeslot").to_pylist(),
        job.table("report/road_speeds", hours=ROAD_HOURS, most_pieces=MOST_ROAD_PIECES) if has_roads else None,
    )
    if options.source:
        _add_evaluation(job, contents, options.source, options.compare)
    return contents


def _add_evaluation(job: Job, contents: Contents, source: str, compare: bool) -> None:
    header = contents.header
    prepare_trips(job, header.timezone)
    contents.traces = job.table("report/traces", most_fixes=TRACE_FIXES)
    for trained in scored(job, EvaluateOptions(source, header.model, compare=compare, max_trips=SCORED_TRIPS)):
        if trained.method == header.method:
            contents.moments = job.table("report/moments", trips=SHOWN_TRIPS).to_pylist()
    contents.figures = job.table("report/figures").to_pylist()
