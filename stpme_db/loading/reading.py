"""From a source to the job's table `fixes`: see sql/trips/reading/fixes.sql."""

import re

import duckdb
from duckdb import ConstantExpression, FunctionExpression
from msgspec import structs

from stpme_db.job import Job
from stpme_db.loading import checks, times
from stpme_db.loading.columns import NAMES, words_of
from stpme_db.loading.files import find_files, objects_of, sheets_of
from stpme_db.loading.options import LoadOptions, with_preset
from stpme_db.loading.queries import reporting
from stpme_db.loading.roles import Roles
from stpme_db.loading.sheets import FILE, Sheet, column, typed_sheet
from stpme_db.loading.speeds import MPS, speed_unit
from stpme_db.trips import timezone_at
from stpme_db.udfs.clock import UTC_CLOCK, clock_of
from stpme_db.udfs.errors import UsageError
from stpme_db.udfs.loading.logs import Rule

FEW_FILES = 50
PLACE_SAMPLE = 50_000
PORTO_COLUMNS = {" trip id ", " taxi id ", " call type ", " missing data ", " polyline "}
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

    def __init__(self, job: Job, options: LoadOptions, usual_timezone: str | None = None) -> None:
        self.job, self.options, self._usual_timezone = job, options, usual_timezone
        self.files: list[str] = []  # by their numbers in the table `fixes`
        self.roles: list[Roles] = []  # for each sheet
        self.notes: list[str] = []
        self.usable = 0
        self.problems: dict[str, int] = {}  # the other fixes
        self._mps_by_file: list[float | None] = []
        self._places: list[tuple[float, float]] = []  # the busiest first
        if options.timezone:
            clock_of(options.timezone)  # refuses a wrong name before the work is done
        for macros in ("values", "times", "shapes"):
            job.run(f"trips/spelling/{macros}")
        job.run("trips/reading/fixes", rules=[rule.name.lower() for rule in Rule])

    def read_table(self, rows: duckdb.DuckDBPyRelation) -> None:
        name, self.options = str(self.options.source), with_preset(self.options)
        numbered = rows.select(duckdb.StarExpression(), ConstantExpression(0).alias(FILE))
        self._read(typed_sheet([name], numbered), {name: name})
        self._finish()

    def read_files(self) -> None:
        self.job.report("Reading fixes")
        files = find_files(self.job, self.options.source)
        if not self.options.format and all(file.lower().endswith(".plt") for file in files):
            self.options = structs.replace(self.options, format="geolife")
        self.options = with_preset(self.options)
        objects = objects_of(files, self.options.object_pattern)
        for sheet in sheets_of(self.job, files, self.options):
            try:
                with reporting(self.job, "Reading fixes", len(self.files), len(sheet.files), len(files)):
                    self._read(sheet, objects)
            except duckdb.Error as error:
                self._read_leniently(sheet, objects, error)
        self._finish()

    def refuse_if_empty(self, *, may_be_unusable: bool) -> None:
        """A live feed may send a batch with nothing usable in it, but a first load must have something."""
        source = self.options.source if isinstance(self.options.source, str) else "the source"
        if not self.usable and not (self.problems and may_be_unusable):
            counts = ", ".join(f"{problem}: {fixes:,}" for problem, fixes in self.problems.items())
            raise UsageError(f"{source} has no usable fix ({counts})" if counts else f"{source} has no fixes")

    def timezone(self) -> str:
        """The zone of the times that give none."""
        given = self.options.timezone or self._usual_timezone
        return given or (timezone_at(*self._places[0]) if self._places else "UTC")

    def has(self, *roles: str) -> bool:
        """Whether any sheet has a column for any of these roles."""
        return any(role in sheet.names for sheet in self.roles for role in roles)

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
            raise UsageError(f"{file} is not {self.options.encoding} text; set encoding := 'latin-1'") from None
        raise UsageError(f"{file} cannot be read: {str(error).splitlines()[0]}") from None

    def _read(self, sheet: Sheet, objects: dict[str, str]) -> None:
        job, options = self.job, self.options
        try:
            roles = Roles(sheet, options)
            self._spell_out(sheet, roles)
            date_order = times.date_order(job, roles, options)
        except UsageError as error:
            raise UsageError(f"{sheet.files[0]}: {error}") from None
        rule, reason_for_utc = (
            self._rule(sheet, roles),
            None if options.timezone else times.reason_for_utc(sheet, roles),
        )
        job.variables["first_file"] = len(self.files)
        if len(sheet.files) > FEW_FILES:  # keeping many files in order doubles the time
            job.con.execute("SET SESSION preserve_insertion_order = false")
        job.run(
            "trips/reading/add_fixes",
            objects=[objects[file] for file in sheet.files],
            has_objects="object_id" in roles.names,
            rule=rule.name.lower(),
            date_order=date_order,
            epoch_seconds=options.time_format == "epoch seconds",
            earliest=0 if options.time_format == "epoch seconds" else times.EARLIEST,
            latest=times.LATEST,
            wall_is_utc=bool(reason_for_utc),
            is_trip_a_row=roles.is_trip_a_row,
        )
        if len(sheet.files) > FEW_FILES:
            job.con.execute("SET SESSION preserve_insertion_order = true")
        self.files += sheet.files
        self.roles.append(roles)
        checks.refuse_misread(job, roles, self.files)
        self._note(f"columns: {roles}" + ("" if "object_id" in roles.names else ", and an object to a file"))
        self._note(RULE_TEXTS[rule].format(**structs.asdict(options)))
        if reason_for_utc:
            self._note(f"times with no zone are UTC, {reason_for_utc}")
        unit = options.speed_unit or speed_unit(job, roles) if "speed" in roles.names else None
        self._mps_by_file += [MPS[unit] if unit else None] * len(sheet.files)
        if "speed" in roles.names:
            self._note(f"speeds in {unit}" if unit else "speeds left out, as their unit is unknown: set speed_unit")

    def _finish(self) -> None:
        """Check the fixes as a whole, and make the view `log_fixes`, in which their times are in UTC."""
        job = self.job
        extent = job.row("trips/reading/extent")
        self.usable, self.problems = extent["fixes"], dict(job.run("trips/reading/problem_counts").fetchall())
        if extent["are_dates"] and extent["first_ts"] < extent["last_ts"]:
            raise UsageError("the times are dates alone; name the time of day with columns := {date: '…', ts: '…'}")
        self._places = job.run("trips/reading/busiest_places", every=self.usable // PLACE_SAMPLE + 1).fetchall()
        if self.roles and not self._usual_timezone:
            checks.refuse_swapped_onto_the_sea(self._places, self.roles[0])
        clock, offset = UTC_CLOCK, None
        if extent["wall_fixes"]:
            zone = self.timezone()
            clock, span = clock_of(zone), (extent["first_ts"], extent["last_ts"])
            offset = times.steady_offset(clock, *span)
            times.settle_repeated_hours(job, clock, *span)
            self._note(f"times with no zone are in {zone}")
        elif not any(note.startswith("times") for note in self.notes):
            self._note("times carry their zone or count from 1970 UTC")
        job.run("trips/reading/log_fixes", clock=job.lend(clock), steady_offset=offset, mps_by_file=self._mps_by_file)

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def _spell_out(self, sheet: Sheet, roles: Roles) -> None:
        """Make the view `spelled`: a row for each fix, with a column for each role, as the source spells it."""
        nothing = ConstantExpression(None).cast("VARCHAR")
        given = {role: sheet.columns[roles.names[role]] if role in roles.names else nothing for role in NAMES}
        if "date" in roles.names:
            given["ts"] = FunctionExpression("stpme_date_and_time", given["date"], given["ts"])
        if roles.is_trip_a_row and "trip_id" not in roles.names and self.options.trip_rule == "auto":
            own_key = FunctionExpression("hash", given["geometry"], given["lon"], given["ts"])
            given["trip_id"] = FunctionExpression("stpme_row_key", own_key if sheet.row_key is None else sheet.row_key)
        interval_s = self.options.interval_s or (15.0 if set(map(words_of, sheet.columns)) >= PORTO_COLUMNS else None)
        given |= {"file": column(FILE), "broken": sheet.broken, "interval_s": ConstantExpression(interval_s)}
        self.job.con.register("given", sheet.rows.select(*(value.alias(role) for role, value in given.items())))
        shape = "shapes" if "geometry" in roles.names else "lists" if roles.has_lists else "fixes"
        if shape == "shapes" and roles.is_trip_a_row and not interval_s:
            checks.refuse_lines_with_one_time(roles)
        self.job.run(f"trips/spelling/spelled_{shape}")

    def _rule(self, sheet: Sheet, roles: Roles) -> Rule:
        if "trip_id" in roles.names or (roles.is_trip_a_row and self.options.trip_rule == "auto"):
            return Rule.TRACK if sheet.is_track else Rule.TRIP_ID
        return Rule.OCCUPIED if "occupied" in roles.names else Rule.STOPS
