"""CALL load_trips, and the UDF behind trips_under_way. They import the loader late, as most processes only predict."""

import json
import re

import duckdb
import pyarrow as pa
from msgspec import Struct

from stpme_db.calls import decode_options
from stpme_db.catalog import procedure, row_udf, udf
from stpme_db.handles import resolve
from stpme_db.job import Job
from stpme_db.loading.options import LoadOptions
from stpme_db.names import is_path
from stpme_db.udfs.arrow_in import read_lists
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.trajectories import NO_TIME, Trajectories, from_wall_clock

MOST_RECENT_FIXES = 5_000_000
TRAJ = "STRUCT(ts TIMESTAMPTZ, lon DOUBLE, lat DOUBLE)[]"


class Loaded(Struct):
    outcome: str
    fixes: int
    note: str | None = None  # beside 'kept': the trips made, and how the source was read


@procedure(writes="trips", takes_files=True)
def load_trips(job: Job, options: LoadOptions) -> list[Loaded]:
    from stpme_db.loading.reading import Reading
    from stpme_db.loading.storing import find_target, store

    job.con.commit()  # this job only reads
    target, reading = find_target(job, options.table_name), Reading(job, options)
    if is_path(options.source):
        reading.read_files()
    else:
        reading.read_table(job.con.table("source"))
    reading.refuse_if_empty(may_be_unusable=target.exists)
    with Job(job.con, job.database) as writer:
        writer.con.begin()
        outcomes, new_trips = store(reading, writer, target)
        job.report("Saving")
        writer.con.commit()
    note = "; ".join([f"{new_trips:,} new trip{'s' * (new_trips != 1)} in {options.table_name}", *reading.notes])
    kept = Loaded("kept", outcomes.pop("kept"), note)
    left_out = {reason: fixes for reason, fixes in (outcomes | reading.problems).items() if fixes and reason != "empty"}
    return [kept, *(Loaded(*row) for row in sorted(left_out.items(), key=lambda row: -row[1]))]


@udf("BIGINT", constants=1)
def utc_of_wall(clock: int, wall: pa.Array) -> pa.Array:
    ts = wall.fill_null(NO_TIME).to_numpy()
    return pa.array(from_wall_clock(Trajectories(ts, ts, ts, ts), resolve(clock)).ts, mask=ts == NO_TIME)


@row_udf("VARCHAR")
def object_column(row_type: str, columns: str | None) -> str:
    """The column whose type trips_under_way gives its ids: the id's if that is a whole number, else one of text."""
    from stpme_db.loading.columns import candidates, chosen

    kinds = {name: str(kind) for name, kind in duckdb.sqltype(row_type).children}
    named = chosen(json.loads(columns or "null") or {}, list(kinds))
    found = [named["object_id"]] if "object_id" in named else candidates("object_id", list(kinds))
    return (
        found[0]
        if len(found) == 1 and found[0] and re.fullmatch("U?[A-Z]*INT(EGER)?", kinds[found[0]])
        else "stpme_text"
    )


@udf(f"STRUCT(object_id VARCHAR, traj {TRAJ})[]", constants=3, side_effects=True)
def under_way(session: int, database: str, options: str, as_of: pa.Array, rows: pa.Array) -> pa.Array:
    from stpme_db.loading.live import trips_under_way
    from stpme_db.loading.reading import Reading

    chosen = decode_options("trips_under_way", LoadOptions, options)
    fixes = read_lists(rows)[1]
    if len(fixes) > MOST_RECENT_FIXES:
        raise UsageError(
            f"{chosen.source} has over {MOST_RECENT_FIXES:,} rows, which is the limit of trips_under_way; "
            "give it a view of the last few hours"
        )
    if not len(fixes):
        return pa.nulls(1)
    with Job(resolve(session).cursor, database) as job:
        reading = Reading(job, chosen)
        reading.read_table(job.con.from_arrow(pa.Table.from_struct_array(fixes)))
        trips = trips_under_way(reading, as_of)
    return (
        pa.nulls(1)
        if trips is None
        else pa.ListArray.from_arrays([0, len(trips)], trips.to_struct_array().combine_chunks())
    )
