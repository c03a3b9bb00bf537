"""From a sheet to the view `spelled`: a row for each fix, with a column for each role, as the source spells it."""

from duckdb import ConstantExpression, FunctionExpression

from stpme_db.engine.job import Job
from stpme_db.loading.checks import refuse_lines_with_one_time
from stpme_db.loading.columns import NAMES, words_of
from stpme_db.loading.options import PRESETS, LoadOptions
from stpme_db.loading.roles import Roles
from stpme_db.loading.sheets import FILE, Sheet, column

PORTO_COLUMNS = {" trip id ", " taxi id ", " call type ", " missing data ", " polyline "}


def create_macros(job: Job) -> None:
    for macros in ("values", "times", "shapes"):
        job.run(f"trips/spelling/{macros}")


def spell_out(job: Job, sheet: Sheet, roles: Roles, options: LoadOptions) -> None:
    nothing = ConstantExpression(None).cast("VARCHAR")
    given = {role: sheet.columns[roles.names[role]] if role in roles.names else nothing for role in NAMES}
    if "date" in roles.names:
        given["ts"] = FunctionExpression("stpme_date_and_time", given["date"], given["ts"])
    if roles.is_trip_a_row and "trip_id" not in roles.names and options.trip_rule == "auto":
        own_key = FunctionExpression("stpme_digest", given["geometry"], given["lon"], given["ts"])
        given["trip_id"] = FunctionExpression("stpme_row_key", own_key if sheet.row_key is None else sheet.row_key)
    is_porto = set(map(words_of, sheet.columns)) >= PORTO_COLUMNS
    interval_s = options.interval_s or (PRESETS["porto"]["interval_s"] if is_porto else None)
    given |= {"file": column(FILE), "broken": sheet.broken, "interval_s": ConstantExpression(interval_s)}
    job.con.register("given", sheet.rows.select(*(value.alias(role) for role, value in given.items())))
    shape = "shapes" if "geometry" in roles.names else "lists" if roles.has_lists else "fixes"
    if shape == "shapes" and roles.is_trip_a_row and not interval_s:
        refuse_lines_with_one_time(roles)
    job.run(f"trips/spelling/spelled_{shape}")
