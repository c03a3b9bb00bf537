"""PostgreSQL's format strings: those of to_char and its kin, and of format."""

import re

from pg_mimic.errors import PgError

from stpme_db.server.database import CATALOG
from stpme_db.server.errors import NOT_SUPPORTED
from stpme_db.server.tree import Node, expression, text

# Longer patterns come before those that they start with.
TIME_FIELDS = {
    **{"FMMonth": "%B", "Mon": "%b", "FMDay": "%A", "Dy": "%a", "AM": "%p", "PM": "%p"},
    **{"YYYY": "%Y", "IYYY": "%G", "YY": "%y", "MM": "%m", "IW": "%V", "DDD": "%j", "DD": "%d", "ID": "%u"},
    **{"HH24": "%H", "HH12": "%I", "HH": "%I", "MI": "%M", "SS": "%S", "MS": "%g", "US": "%f"},
    **{"FMMM": "%-m", "FMDD": "%-d", "FMHH24": "%-H", "FMHH12": "%-I", "%": "%%"},
}
TIME_FIELDS |= {field.lower(): code for field, code in TIME_FIELDS.items() if field.isupper() and code != "%p"}
PLACEHOLDERS = {"%s": "$1", "%I": f"{CATALOG}.main.quote_ident($1)", "%L": f"{CATALOG}.main.quote_nullable($1)"}


def strftime_format(pattern: str) -> str:
    def field(match: re.Match[str]) -> str:
        if match[0] in TIME_FIELDS:
            return TIME_FIELDS[match[0]]
        if match[0].startswith('"'):
            return match[0].strip('"').replace("%", "%%")
        raise PgError(NOT_SUPPORTED, f"the format '{pattern}' is not supported; use strftime or printf")

    return re.sub("|".join(['"[^"]*"', *TIME_FIELDS, r"[^\W_T]"]), field, pattern)


def formatted(pattern: str, values: list[Node]) -> Node:
    pieces, rest = [], iter(values)
    for piece in re.split("(%.?)", pattern):
        if piece == "%%" or not piece.startswith("%"):
            pieces.append(text(piece.replace("%%", "%")))
        elif piece in PLACEHOLDERS and (value := next(rest, None)):
            pieces.append(expression(PLACEHOLDERS[piece], value))
        else:
            raise PgError(NOT_SUPPORTED, "format takes %s, %I and %L, and a value for each")
    return expression("concat()") | {"arguments": [{"name": "", "expression": piece} for piece in pieces]}
