"""CALL load_trips, and the UDF behind trips_under_way. They import the loader late, as most processes only predict."""

import json
import re

import duckdb
import pyarrow as pa
from msgspec import Struct

from stpme_db.engine.handles import resolve
from stpme_db.engine.job import Job
from stpme_db.engine.names import format_of, is_path, name_parts, quoted
from stpme_db.extension.calls import decode_options
from stpme_db.extension.catalog import procedure, row_udf, udf
from stpme_db.extension.session import Session
from stpme_db.loading.options import LoadOptions, StoreOptions
from stpme_db.udfs.arrow_in import read_lists
from stpme_db.udfs.clock import Clock
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.trajectories import NO_TIME, Trajectories, from_wall_clock

MOST_RECENT_FIXES = 5_000_000
FIX = {"ts": "TIMESTAMPTZ", "lon": "DOUBLE", "lat": "DOUBLE"}
MOTION = {"heading_deg": "DOUBLE", "speed_mps": "DOUBLE"}
TRAJ = f"STRUCT({', '.join(map(' '.join, (FIX | MOTION).items()))})[]"


class Loaded(Struct):
    outcome: str
    fixes: int
    note: str | None = None  # beside 'kept': the trips made, and how the source was read


@procedure(writes="trips", takes_files=True)
def load_trips(job: Job, options: StoreOptions) -> list[Loaded]:
    from stpme_db.loading.reading import Reading
    from stpme_db.loading.storing import store
    from stpme_db.loading.target import Target

    job.con.commit()  # any migration; from here on, this job only reads
    target, reading = Target(job, options), Reading(job, options)
    target.inform(reading)
    if is_path(options.source):
        reading.read_files()
    else:
        reading.read_table(job.con.table("source"))
    if not target.is_added_to:  # a holiday's file or a live feed's batch may have nothing usable in it
        reading.refuse_if_empty(may_be_unusable=False)
    with Job(job.con, job.database) as writer:
        writer.con.begin()
        outcomes, new, trips, finished = store(reading, writer, target)
        job.report("Saving")
        writer.con.commit()
    made = f"{new:,} new trip{'s' * (new != 1)} in {options.table_name}, where {finished:,} of {trips:,} are finished"
    kept = Loaded("kept", outcomes.pop("kept"), "; ".join([made, *reading.notes]))
    left_out = {reason: fixes for reason, fixes in (outcomes | reading.problems).items() if fixes and reason != "empty"}
    return [kept, *(Loaded(*row) for row in sorted(left_out.items(), key=lambda row: -row[1]))]


@udf("BIGINT", constants=1)
def stpme_utc_of_wall(clock: int, wall: pa.Array) -> pa.Array:
    ts = wall.fill_null(NO_TIME).to_numpy()
    return pa.array(from_wall_clock(Trajectories(ts, ts, ts, ts), resolve(clock, Clock)).ts, mask=ts == NO_TIME)


@row_udf("VARCHAR")
def stpme_table_of_fixes(source: str) -> str:
    """Only Parquet has the types with which DuckDB can read a file as a table, and guess nothing."""
    if is_path(source) and format_of(source) != "parquet":
        raise UsageError(
            f"trips_under_way reads a table or a view, and {source} names files; load them with load_trips and give "
            "it that table, or run stpme predict --as-of"
        )
    return quoted(*name_parts(source))


@row_udf("VARCHAR")
def stpme_under_way_types(row_type: str, columns: str | None) -> str:
    """For from_json: an id that is a whole number stays one, and a traj has heading and speed if the source has."""
    from stpme_db.loading.columns import candidates, chosen

    kinds = {name: str(kind) for name, kind in duckdb.sqltype(row_type).children}
    named = chosen(json.loads(columns or "null") or {}, list(kinds))

    def kinds_of(role: str) -> str:
        found = [named[role]] if role in named else candidates(role, list(kinds))
        return " ".join(kinds[name] for name in found if name)

    has_motion = kinds_of("heading") or kinds_of("speed") or re.search("heading_deg|speed_mps", row_type)
    is_number = re.fullmatch("U?[A-Z]*INT(EGER)?", kinds_of("object_id"))
    fix = FIX | MOTION if has_motion else FIX
    return json.dumps({"object_id": is_number[0] if is_number else "VARCHAR", "traj": [fix], "standing_s": "DOUBLE"})


@udf(f"STRUCT(object_id VARCHAR, traj {TRAJ}, standing_s DOUBLE)[]", constants=3, side_effects=True)
def stpme_under_way(session: int, database: str, options: str, as_of: pa.Array, rows: pa.Array) -> pa.Array:
    from stpme_db.loading.live import find_trips_under_way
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
    with Job(resolve(session, Session).cursor, database) as job:
        reading = Reading(job, chosen)
        reading.read_table(job.con.from_arrow(pa.Table.from_struct_array(fixes)))
        find_trips_under_way(reading, as_of)
        trips = job.con.table("under_way").select("object_id", "traj", "standing_s").to_arrow_table()
    return pa.ListArray.from_arrays([0, len(trips)], trips.to_struct_array().combine_chunks())
