"""From a source to the job's table `fixes`: see sql/trips/reading/fixes.sql."""

import re
from collections.abc import Callable

import duckdb
from msgspec import structs

from stpme_db.engine.job import Job
from stpme_db.loading import checks, spelling, times
from stpme_db.loading.csv_files import OTHER_ENCODING
from stpme_db.loading.files import find_files, sheets_of
from stpme_db.loading.objects import objects_of, without_part
from stpme_db.loading.options import LoadOptions, with_preset
from stpme_db.loading.queries import reporting
from stpme_db.loading.roles import Roles
from stpme_db.loading.sheets import FILE, Sheet, typed_sheet
from stpme_db.loading.speeds import MPS, speed_unit
from stpme_db.udfs.clock import UTC_CLOCK, clock_of, timezone_at
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.logs import RULES, Rule

FEW_FILES = 50
PLACE_SAMPLE = 50_000
RULE_TEXTS = {
    Rule.STOPS: "cut at stops ({stop_s:g} s within {stop_m:g} m) and gaps",
    Rule.TRACK: "cut at the ends of tracks, at stops ({stop_s:g} s within {stop_m:g} m) and gaps",
    Rule.OCCUPIED: "cut by the occupied flag and at gaps",
    Rule.TRIP_ID: "cut by trip id",
}


class Reading:
    """Reads a source, and keeps what there is to tell about it.

    A strict reader's failure must not end a transaction, so the job cannot be in one.
    """

    def __init__(self, job: Job, options: LoadOptions, model_timezone: str | None = None) -> None:
        self.job, self.options, self._model_timezone = job, with_preset(options), model_timezone
        self.earlier_timezone: Callable[[], str | None] = lambda: None  # that in which the objects were read before
        self.earlier_date_orders: dict[str, str] = {}  # for each layout that earlier loads read in one order
        self.wall_timezone: str | None = None  # if the times needed one
        self.files: list[str] = []  # by their numbers in the table `fixes`
        self.objects: list[str | None] = []  # for each file, unless it has a column for them
        self.layouts: list[str] = []  # for each file, its columns and their roles
        self.date_orders: list[str | None] = []  # for each file, if its dates have settled one or needed one
        self.roles: list[Roles] = []  # for each sheet
        self.notes: list[str] = []
        self.usable = 0
        self.problems: dict[str, int] = {}  # the other fixes
        self._in_parts: set[str] = set()  # the files whose trips may go on in another part
        self._mps_by_file: list[float | None] = []
        self._places: list[tuple[float, float]] = []  # the busiest first
        if options.timezone:
            clock_of(options.timezone)  # refuses a wrong name before the work is done
        spelling.create_macros(job)
        job.run("metres")
        job.run("trips/reading/fixes", rules=RULES)

    def read_table(self, rows: duckdb.DuckDBPyRelation) -> None:
        name = str(self.options.source)
        numbered = rows.select(duckdb.StarExpression(), duckdb.ConstantExpression(0).alias(FILE))
        self._read(typed_sheet([name], numbered), {name: name})
        self._finish()

    def read_files(self) -> None:
        self.job.report("Reading fixes")
        skipped: list[str] = []
        files = find_files(self.job, self.options.source, skipped)
        if skipped:
            self._note(f"not read, for their endings: {len(skipped):,} of the files, such as {skipped[0]}")
        if not self.options.format and all(file.lower().endswith(".plt") for file in files):
            self.options = with_preset(structs.replace(self.options, format="geolife"))
        objects = objects_of(files, self.options.object_pattern, {})
        for sheet in sheets_of(self.job, files, self.options):
            try:
                with reporting(self.job, "Reading fixes", len(self.files), len(sheet.files), len(files)):
                    self._read(sheet, objects)
            except duckdb.Error as error:
                self._read_leniently(sheet, objects, error)
        if any(self.objects):
            self._settle_objects(files)
        self._finish()

    def refuse_if_empty(self, *, may_be_unusable: bool) -> None:
        source = self.options.source if isinstance(self.options.source, str) else "the source"
        if not self.usable and not (self.problems and may_be_unusable):
            counts = ", ".join(f"{problem}: {fixes:,}" for problem, fixes in self.problems.items())
            raise UsageError(f"{source} has no usable fix ({counts})" if counts else f"{source} has no fixes")

    def timezone(self) -> str:
        """The zone of the times that give none."""
        given = self.options.timezone or self._model_timezone or self.earlier_timezone()
        return given or (timezone_at(*self._places[0]) if self._places else "UTC")

    def has(self, *roles: str) -> bool:
        """Whether any sheet has a column for any of these roles."""
        return any(role in sheet.names for sheet in self.roles for role in roles)

    @property
    def has_trip_a_row(self) -> bool:
        return any(sheet.is_trip_a_row for sheet in self.roles)

    @property
    def has_trip_ids(self) -> bool:
        return self.has("trip_id") or self.has_trip_a_row

    @property
    def makes_up_trip_ids(self) -> bool:
        return any(sheet.is_trip_a_row and "trip_id" not in sheet.names for sheet in self.roles)

    def _read_leniently(self, sheet: Sheet, objects: dict[str, str], error: Exception) -> None:
        if type(error) not in (duckdb.Error, duckdb.InvalidInputException):  # what DuckDB's readers raise
            raise error
        try:
            if sheet.lenient:
                return self._read(sheet.lenient(), objects)
        except duckdb.InvalidInputException as second_error:
            error = second_error
        file = match[1] if (match := re.search(r"file = (.*)", str(error))) else sheet.files[0]
        if "unicode" in str(error):
            raise UsageError(OTHER_ENCODING.format(file, self.options.encoding)) from None
        raise UsageError(f"{file} cannot be read: {str(error).splitlines()[0]}") from None

    def _read(self, sheet: Sheet, objects: dict[str, str]) -> None:
        job, options = self.job, self.options
        try:
            roles = Roles(sheet, options)
            spelling.spell_out(job, sheet, roles, options)
            date_order = times.date_order(job, roles, options, self.earlier_date_orders.get(str(roles)))
        except UsageError as error:
            raise UsageError(f"{sheet.files[0]}: {error}") from None
        rule, zone = self._rule(sheet, roles), None if options.timezone else times.fixed_zone(sheet, roles)
        has_objects, counts_seconds = "object_id" in roles.names, options.time_format == "epoch seconds"
        if rule == Rule.TRIP_ID and not options.object_pattern:
            self._in_parts.update(sheet.files)
        names = [self._object(file, objects) for file in sheet.files]
        job.variables["first_file"] = len(self.files)
        if len(sheet.files) > FEW_FILES:  # keeping many files in order doubles the time
            job.con.execute("SET SESSION preserve_insertion_order = false")
        job.run(
            "trips/reading/add_fixes",
            objects=names,
            has_objects=has_objects,
            rule=RULES[rule],
            date_order=date_order.to_read_by,
            epoch_seconds=counts_seconds,
            earliest=0 if counts_seconds else times.EARLIEST,
            latest=times.LATEST,
            wall_offset=zone.offset if zone else None,
            is_trip_a_row=roles.is_trip_a_row,
        )
        if len(sheet.files) > FEW_FILES:
            job.con.execute("SET SESSION preserve_insertion_order = true")
        self.files += sheet.files
        self.objects += [None if has_objects else name for name in names]
        self.layouts += [str(roles)] * len(sheet.files)
        self.date_orders += [date_order.to_read_by if date_order.matters else None] * len(sheet.files)
        self.roles.append(roles)
        job.run("trips/reading/past_180")
        checks.refuse_misread(job, roles, self.files)
        self._note(f"columns: {roles}")
        self._note(RULE_TEXTS[rule].format(**structs.asdict(options)))
        if zone:
            self._note(f"times with no zone are {zone.text}")
        unit = options.speed_unit or speed_unit(job, roles) if "speed" in roles.names else None
        self._mps_by_file += [MPS[unit] if unit else None] * len(sheet.files)
        if "speed" in roles.names:
            self._note(f"speeds in {unit}" if unit else "speeds left out, as their unit is unknown: set speed_unit")

    def _object(self, file: str, objects: dict[str, str]) -> str:
        return without_part(objects[file], file) if file in self._in_parts else objects[file]

    def _settle_objects(self, files: list[str]) -> None:
        """Now that the times are known, digits in a name that were taken for a date may prove to be an id."""
        spans = self.job.run("trips/reading/file_days").fetchall()
        days = {self.files[file]: (first, last) for file, first, last in spans}
        objects = objects_of(files, self.options.object_pattern, days)
        settled = [name and self._object(file, objects) for file, name in zip(self.files, self.objects, strict=True)]
        if settled != self.objects:
            self.objects = settled
            self.job.run("trips/reading/rename_objects", objects=settled)
        if names := {name for file, name in zip(self.files, settled, strict=True) if name and file in days}:
            self._note(f"objects named after their files: {len(names):,}, such as {min(names)}")

    def _finish(self) -> None:
        """Check the fixes as a whole, and make the view `log_fixes`, in which their times are in UTC."""
        job = self.job
        extent = job.row("trips/reading/extent")
        self.usable, self.problems = extent["fixes"], dict(job.run("trips/reading/problem_counts").fetchall())
        if extent["are_dates"] and extent["first_ts"] < extent["last_ts"]:
            raise UsageError("the times are dates alone; name the time of day with columns := {date: '…', ts: '…'}")
        self._places = job.run("trips/reading/busiest_places", every=self.usable // PLACE_SAMPLE + 1).fetchall()
        if self._places and not self._model_timezone:  # a model says for itself what is far from its region
            checks.refuse_swapped(job, self._places, self.roles[0])
            lon, lat = self._places[0]
            self._note(f"most fixes are near lon {lon:.1f}, lat {lat:.1f} ({timezone_at(lon, lat)})")
        clock, offset = UTC_CLOCK, None
        if extent["wall_fixes"]:
            clock, span = clock_of(self._settle_timezone(extent["first_ts"])), (extent["first_ts"], extent["last_ts"])
            offset = times.steady_offset(clock, *span)
            times.settle_repeated_hours(job, clock, *span)
        elif not any(note.startswith("times") for note in self.notes):
            self._note("times carry their zone or count from 1970 UTC")
        job.run("trips/reading/log_fixes", clock=job.lend(clock), steady_offset=offset, mps_by_file=self._mps_by_file)

    def _settle_timezone(self, first_ts: int) -> str:
        zone = self.wall_timezone = self.timezone()
        if not self.options.timezone:
            for roles in self.roles:
                times.refuse_other_zone(roles, zone, first_ts)
        self._note(f"times with no zone are in {zone}")
        return zone

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _rule(self, sheet: Sheet, roles: Roles) -> Rule:
        if "trip_id" in roles.names or (roles.is_trip_a_row and self.options.trip_rule == "auto"):
            return Rule.TRACK if sheet.is_track else Rule.TRIP_ID
        return Rule.OCCUPIED if "occupied" in roles.names else Rule.STOPS
