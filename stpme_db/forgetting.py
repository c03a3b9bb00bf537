"""Removing one object from a database, and training again the models that learnt from it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import duckdb
from msgspec import Struct

from stpme_db import destinations, store
from stpme_db.job import SQL_FOLDER, Job
from stpme_db.names import quoted
from stpme_db.training import stored_options
from stpme_db.trips import clean_trips
from stpme_db.udfs.errors import UsageError

RECORDS = {"destinations": "stpme_sequences", "roads": "stpme_road_trips"}  # one row for each trip learnt from
GIVEN = "given_source"
MOST_MISSING = 0.02  # of a model's finished trips; later loads recut a few


class Change(Struct):
    name: str  # of a table, or of a model
    trips_or_rows: int
    change: str


class _Place(NamedTuple):
    """A table or view of trips, or of anything else about objects."""

    schema: str
    table: str
    has_trips: bool
    has_objects: bool
    is_table: bool


def forget(job: Job, object_id: str, has_source: bool) -> list[Change]:
    """`has_source` says that the job's `source` has trips which no table of the database may have."""
    job.variables["object_id"] = object_id
    places = [_Place(*row) for row in job.run("forgetting/places", database=job.database).fetchall()]
    names = [quoted(job.database, place.schema, place.table) for place in places]
    of_trips = [name for place, name in zip(places, names, strict=True) if place.has_trips]
    if has_source:
        job.con.execute(f"ALTER TABLE source RENAME TO {GIVEN}")
    changes = [*_delete_loaded(job, object_id, places), *_retrain_models(job, [GIVEN] * has_source + of_trips)]
    for place, name in zip(places, names, strict=True):
        if place.is_table and place.has_objects and (rows := job.row("forgetting/rows_of_object", table=name)["rows"]):
            changes.append(Change(f"{place.schema}.{place.table}", rows, "kept: this table is yours to delete from"))
    return changes or [Change(object_id, 0, "no table or model has this object")]


def _delete_loaded(job: Job, object_id: str, places: list[_Place]) -> Iterator[Change]:
    """From the tables that load_trips wrote, if they are still there."""
    stored = job.stored_tables()
    if "stpme_trips_tables" not in stored:
        return
    loaded = job.con.execute("SELECT lower(schema_name), lower(table_name) FROM stpme_trips_tables").fetchall()
    tables = [place[:2] for place in places if place.is_table and (place.schema.lower(), place.table.lower()) in loaded]
    tables += [("main", file.stem) for file in sorted((SQL_FOLDER / "trips").glob("stpme_*")) if file.stem in stored]
    for schema, table in tables:
        name = quoted(job.database, schema, table)
        if "object_id" in job.columns(name):
            rows = job.con.execute(f"DELETE FROM {name} WHERE object_id::VARCHAR = ?", [object_id]).rowcount
            rows += job.run("forgetting/unreadable_rows").rowcount if table == "stpme_rejected_fixes" else 0
            if rows:
                yield Change(f"{schema}.{table}", rows, "rows deleted")


def _retrain_models(job: Job, places: list[str]) -> Iterator[Change]:
    for part, records in RECORDS.items():
        if records in job.stored_tables():
            for model, trips in job.run("forgetting/models_that_saw", records=records).fetchall():
                header = store.find_header(store.headers_of(job), model, part)
                job.report(f"Looking for the other trips of {model}")
                yield Change(model, trips, f"{part}: {_retrain(job, header, *_find_other_trips(job, header, places))}")


def _find_other_trips(job: Job, header: store.Header, places: list[str]) -> tuple[int, int]:
    """Make the job's `source` the model's other trips, known by their fingerprints; count those found and missing."""
    job.variables["model"] = header.model
    wanted = missing = job.row("forgetting/wanted", records=RECORDS[header.part])
    for place in places:
        if missing["finished_trips"] and _is_readable(job, place):
            job.con.execute("DROP TABLE IF EXISTS temp.source")
            job.con.execute(f"CREATE TEMP TABLE source AS FROM {place}")
            clean_trips(job, header.timezone)
            missing = job.row("forgetting/found")
    if missing["finished_trips"] > MOST_MISSING * wanted["finished_trips"]:
        raise UsageError(
            f"nothing was changed: the model {header.model!r} must be trained again, and {missing['trips']:,} of its "
            f"{wanted['trips']:,} other trips are in no table of this database; give them with source := …, or first "
            "drop the model or train it on the trips that you still have"
        )
    job.con.execute("CREATE OR REPLACE TEMP TABLE source AS FROM found")
    return wanted["finished_trips"] - missing["finished_trips"], missing["trips"]


def _is_readable(job: Job, place: str) -> bool:
    """Whether a table with a column traj has trips. It is tried on another cursor, as an error ends a transaction."""
    if place == GIVEN:
        return True
    with job.con.cursor() as cursor, suppress(duckdb.Error):
        return bool(cursor.execute(f"SELECT stpme_length_m(traj) FROM {place} LIMIT 1").fetchall())
    return False


def _retrain(job: Job, header: store.Header, found: int, missing: int) -> str:
    if header.part == "roads":
        from stpme_db.roads.training import retrain, untrain

        (retrain if found else untrain)(job, header)
    elif found:
        destinations.train(job, stored_options(header, "the other trips"), found)
    else:
        store.remove(job, header.model, header.part)
    if not found:
        return "removed, as it had no other trips"
    return "retrained" + (f", also without {missing:,} trips that are no longer stored" if missing else "")
