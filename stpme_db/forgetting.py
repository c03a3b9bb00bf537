"""Removing one object from a database, and training again the models that learnt from it."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from stpme_db.destinations.stages import stored_options
from stpme_db.destinations.training import train
from stpme_db.engine import store
from stpme_db.engine.job import Job
from stpme_db.engine.names import name_parts, quoted
from stpme_db.engine.steps import SqlFile
from stpme_db.training_trips import clean_trips
from stpme_db.udfs.errors import UsageError

RECORDS = {"destinations": "stpme_sequences", "roads": "stpme_road_trips"}  # one row for each trip learnt from
MENTIONS = {"stpme_rejected_fixes": "forgetting/unreadable_rows", "stpme_loaded_files": "forgetting/named_files"}
GIVEN = "given_source"
MOST_MISSING = 0.02  # of a model's finished trips; later loads recut a few


class Change(Struct):
    name: str  # of a table, or of a model
    trips_or_rows: int
    change: str


class _Place(NamedTuple):
    """A table or view of trips, or of anything else about objects."""

    database: str
    schema: str
    table: str
    has_trips: bool
    may_hold_it: bool  # it is a table, and has a column object_id

    @property
    def name(self) -> str:
        return quoted(self.database, self.schema, self.table)

    def label(self, job: Job) -> str:
        return f"{self.database}." * (self.database != job.database) + f"{self.schema}.{self.table}"


def forget(job: Job, object_id: str, has_source: bool) -> list[Change]:
    """`has_source` says that the job's `source` has trips which no table of the database may have."""
    job.variables["object_id"] = object_id
    job.run("forgetting/mention")
    places = [_Place(*row) for row in job.run("forgetting/places", database=job.database).fetchall()]
    of_trips = [place.name for place in places if place.has_trips]
    if has_source:
        job.con.execute(f"ALTER TABLE source RENAME TO {GIVEN}")
    deleted = list(_delete_loaded(job, places))
    retrained = list(_retrain_models(job, [GIVEN] * has_source + of_trips))
    return [*deleted, *retrained, *_list_kept(job, places)] or [
        Change(object_id, 0, "no table or model has this object")
    ]


def _delete_loaded(job: Job, places: list[_Place]) -> Iterator[Change]:
    """From the tables that load_trips wrote, if they are still there."""
    if "stpme_trips_tables" not in job.stored_tables():
        return
    loaded = job.run("forgetting/loaded_tables").fetchall()
    loaded += [("main", step.defines) for step in SqlFile("trips/stored_tables")]
    for place in places:
        if (
            place.may_hold_it
            and place.database == job.database
            and (place.schema.lower(), place.table.lower()) in loaded
        ):
            job.tables["place"] = place.name
            rows = job.run("forgetting/delete_rows").rowcount
            rows += job.run(MENTIONS[place.table]).rowcount if place.table in MENTIONS else 0
            if rows:
                yield Change(place.label(job), rows, "rows deleted")


def _list_kept(job: Job, places: list[_Place]) -> Iterator[Change]:
    for place in places:
        if place.may_hold_it and (rows := job.row("forgetting/rows_of_object", table=place.name)["rows"]):
            yield Change(place.label(job), rows, "kept: this table is yours to delete from")


def _retrain_models(job: Job, places: list[str]) -> Iterator[Change]:
    for part, records in RECORDS.items():
        if records in job.stored_tables():
            for model, trips in job.run("forgetting/models_that_saw", records=records).fetchall():
                header = store.find_header(store.headers_of(job), model, part)
                job.report(f"Looking for the other trips of {model}")
                yield Change(model, trips, f"{part}: {_retrain(job, header, places)}")


def _retrain(job: Job, header: store.Header, places: list[str]) -> str:
    found, how = _find_other_trips(job, header, places)
    if header.part == "roads":
        from stpme_db.roads.training import retrain, untrain

        (retrain if found else untrain)(job, header)
    elif found:
        train(job, stored_options(header, header.source or "trips"), found)
    else:
        store.remove(job, header.model, header.part)
    return f"retrained{how}" if found else "removed, as it had no other trips"


def _find_other_trips(job: Job, header: store.Header, places: list[str]) -> tuple[int, str]:
    """Make the job's `source` the model's other trips, known by their fingerprints. Count them, and say what differs.

    Late fixes recut trips, which then have other fingerprints. The model's own table will do, unless it has shrunk.
    """
    job.variables["model"] = header.model
    wanted = missing = job.row("forgetting/wanted", records=RECORDS[header.part])
    for place in places:
        if missing["finished_trips"] and _is_readable(job, place):
            _take(job, place)
            clean_trips(job, header.timezone)
            missing = job.row("forgetting/found")
    found, enough = wanted["finished_trips"] - missing["finished_trips"], (1 - MOST_MISSING) * wanted["finished_trips"]
    if found >= enough:
        _take(job, "found")
        return found, f", also without {missing['trips']:,} trips that are no longer stored" * bool(missing["trips"])
    if (own := header.source) and _is_readable(job, place := quoted(*name_parts(own))):
        _take(job, place)
        clean_trips(job, header.timezone)
        if (found := job.row("forgetting/others")["finished_trips"]) >= enough:
            return found, f" on {own} as it is now, since {missing['trips']:,} trips are no longer stored as they were"
    raise UsageError(
        f"nothing was changed: the model {header.model!r} must be trained again, and {missing['trips']:,} of its "
        f"{wanted['trips']:,} other trips are in no table of this database; give them with source := …, or first "
        "drop the model or train it on the trips that you still have"
    )


def _take(job: Job, place: str) -> None:
    job.tables["place"] = place
    job.run("forgetting/source_from")


def _is_readable(job: Job, place: str) -> bool:
    """Whether a table with a column traj has trips."""
    return place == GIVEN or job.gives_rows(f"SELECT stpme_length_m(traj) FROM {place} LIMIT 1")
