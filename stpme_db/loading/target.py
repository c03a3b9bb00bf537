"""The table that trips go to, and whether a load agrees with those that filled it before."""

import re

import pyarrow as pa
from msgspec import structs

from stpme_db.engine.job import Job
from stpme_db.engine.names import name_parts, quoted
from stpme_db.loading.columns import role_named
from stpme_db.loading.options import LoadOptions, StoreOptions
from stpme_db.loading.reading import Reading
from stpme_db.udfs.errors import UsageError

COLUMNS = {"trip_id", "object_id", "traj", "finished", "start_ts", "end_ts", "source_trip_id", "rule", "file"}
THRESHOLDS = ("stop_s", "stop_m", "gap_s")
READING_OPTIONS = tuple(name for name in LoadOptions.__struct_fields__ if name not in ("source", "format", *THRESHOLDS))
ADVICE = "give the same options, or start the table anew with replace := true, or set another table_name"


class Target:
    """Gives the job's SQL $trips, the table itself, and $table, which is what the other tables call it."""

    def __init__(self, job: Job, options: StoreOptions) -> None:
        self._job, self._options = job, options
        schema, name = _place(job, options.table_name)
        key = ".".join(part if re.fullmatch(r"\w+", part) else quoted(part) for part in (schema, name)).lower()
        thresholds = _spelled(options, THRESHOLDS)
        job.tables["trips"] = quoted(job.database, schema, name)
        job.variables |= {"table": key, "schema": schema, "name": name, "thresholds": thresholds}

        columns = {column for (column,) in job.run("trips/storing/columns_of_table", database=job.database).fetchall()}
        listing = job.run("trips/storing/listing").fetchall() if "stpme_trips_tables" in job.stored_tables() else []
        if columns and not (listing and columns >= COLUMNS):
            raise UsageError(
                f"{options.table_name} exists, and load_trips did not make it; drop it, or set another table_name"
            )
        self.is_added_to = bool(columns) and not options.replace
        if self.is_added_to and listing[0][0] != thresholds:
            raise UsageError(
                f"{options.table_name} was cut with {listing[0][0]}, and this load has {thresholds}; {ADVICE}"
            )

    def inform(self, reading: Reading) -> None:
        """Let a reading go by what earlier loads have settled and stored."""
        if self.is_added_to:
            reading.earlier_timezone = self._earlier_timezone
            reading.earlier_date_orders = dict(self._job.run("trips/storing/earlier_date_orders").fetchall())
            self._job.run("trips/storing/earlier_fixes")

    def _earlier_timezone(self) -> str | None:
        """So that a lorry's clock does not change with the place where it spends most of a day."""
        zones = self._job.run("trips/storing/earlier_timezones").fetchall()
        if len(zones) > 1:
            ways = " and ".join(f"those of {example} in {zone}" for zone, example in zones)
            raise UsageError(f"the times give no zone, and earlier loads took {ways}; load each zone's files apart")
        return zones[0][0] if zones else None

    def admit(self, reading: Reading) -> pa.Table:
        """The rows for stpme_loaded_files. A file read in two ways would be stored twice, or not corrected."""
        job, options = self._job, _spelled(reading.options, READING_OPTIONS)
        files = job.table(
            "trips/storing/new_files",
            files=reading.files,
            objects=reading.objects,
            options=options,
            layouts=reading.layouts,
            date_orders=reading.date_orders,
        )
        if self.is_added_to:
            job.con.register("new_files", files)
            for file, (then, now) in job.run("trips/storing/read_otherwise").fetchall():
                raise UsageError(
                    f"{file} is in {self._options.table_name} already with {then}, and this load has {now}; {ADVICE}"
                )
        return files


def _place(job: Job, table_name: str) -> tuple[str, str]:
    *qualifiers, name = name_parts(table_name)
    if qualifiers and qualifiers[0].lower() == job.database.lower():
        qualifiers = qualifiers[1:] or ["main"]
    if name.lower().startswith("stpme_"):
        raise UsageError("table_name must not start with stpme_")
    if qualifiers and (len(qualifiers) > 1 or (qualifiers[0].lower(),) not in _schemas(job)):
        raise UsageError(
            f"table_name must be a table of the current database, {job.database}, which has no schema "
            f"{'.'.join(qualifiers)}; create that, or if it is another database, USE it first"
        )
    return qualifiers[0] if qualifiers else job.callers_schema, name


def _schemas(job: Job) -> list[tuple[str]]:
    return job.run("trips/storing/schemas", database=job.database).fetchall()


def _spelled(options: LoadOptions, names: tuple[str, ...]) -> str:
    """Those of the options that are not at their defaults, always in the same words."""
    given, defaults = structs.asdict(options), structs.asdict(LoadOptions(options.source))
    columns = sorted((role_named(key), str(choice)) for key, choice in (options.columns or {}).items())
    given["columns"] = dict(columns) or None
    if options.time_format != "epoch seconds":  # an order of day and month is compared by its effect
        given["time_format"] = None
    return ", ".join(f"{name} := {given[name]!r}" for name in names if given[name] != defaults[name]) or "the defaults"
