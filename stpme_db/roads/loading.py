"""From a file or a table of edges to a model's stored network."""

from typing import Any

import duckdb

from stpme_db.engine import store
from stpme_db.engine.job import Job
from stpme_db.loading.paths import is_path
from stpme_db.loading.readers import format_of
from stpme_db.loading.sources import find_files
from stpme_db.roads.options import LoadRoadsOptions
from stpme_db.roads.osm import read_osm
from stpme_db.udfs.clock import clock_of, timezone_at
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.roads.work import MAX_JUNCTION_EDGES

NEEDED = ("edge_id", "source", "target", "geometry")
HINT = "a table of edges has whole numbers edge_id, source and target, and a LINESTRING geometry in degrees"


def load_network(job: Job, options: LoadRoadsOptions) -> dict[str, Any]:
    """Replace the part 'roads' of a model with an untrained network, and return its summary."""
    store.start(job, options.model, "roads")
    job.create_all("roads")
    job.run("roads/view_of_speeds")
    job.run("roads/classes")
    paths = find_files(job, options.source).files if is_path(options.source) else []
    is_osm = not all(format_of(path) == "parquet" for path in paths)
    if is_osm:
        read_osm(job, paths)
    elif paths:
        job.run("roads/parquet_edges", files=paths)
    _store_edges(job)
    if is_osm:
        job.run("roads/stpme_road_restrictions")

    summary = job.row("roads/network_summary", most_edges=MAX_JUNCTION_EDGES)
    if not summary["edges"]:
        raise UsageError(f"no row is a usable edge: {HINT}, longitude first")
    if (edge := summary.pop("repeated_edge")) is not None:
        raise UsageError(f"edge_id {edge} is on more than one row; give each edge its own")
    if (node := summary.pop("crowded_node")) is not None:
        raise UsageError(f"over {MAX_JUNCTION_EDGES} edges meet at node {node}; check the columns source and target")
    somewhere = summary.pop("somewhere")
    known = [header.timezone for header in store.headers_of(job) if header.model == options.model]
    timezone = options.timezone or (known[0] if known else timezone_at(*somewhere))
    clock_of(timezone)  # refuses an unknown one
    store.seal(job, "roads", "untrained", {}, timezone)
    return summary | {"timezone": timezone}


def _store_edges(job: Job) -> None:
    job.report("Storing edges")
    columns = job.columns("source")
    if missing := [name for name in NEEDED if name not in map(str.lower, columns)]:
        raise UsageError(f"{HINT}; this has no {', '.join(missing)}, only {', '.join(columns)}")
    try:
        job.run("roads/given_edges")
        job.run("roads/stpme_road_edges")
    except (duckdb.ConversionException, duckdb.InvalidInputException) as error:
        raise UsageError(f"{HINT}; but: {str(error).splitlines()[0]}") from None
