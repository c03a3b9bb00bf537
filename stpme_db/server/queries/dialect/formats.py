"""PostgreSQL's format strings: those of to_char, to_date, to_timestamp and format."""

import re
from functools import partial, reduce
from itertools import groupby

from pg_mimic.errors import PgError

from stpme_db.server.errors import NOT_SUPPORTED
from stpme_db.server.queries.dialect.schemas import pg_call
from stpme_db.server.queries.tree import Node, call_of, expression, text

# The fields that strftime has, and the SQL for some others.
TIME_CODES = {
    **{"YYYY": "%Y", "IYYY": "%G", "YY": "%y", "MM": "%m", "IW": "%V", "DDD": "%j", "DD": "%d", "ID": "%u"},
    **{"HH24": "%H", "HH12": "%I", "HH": "%I", "MI": "%M", "SS": "%S", "MS": "%g", "US": "%f"},
    **{"FMMM": "%-m", "FMDD": "%-d", "FMHH24": "%-H", "FMHH12": "%-I"},
}
TIME_CODES |= {field.lower(): code for field, code in TIME_CODES.items()}
TIME_CODES |= {"FMMonth": "%B", "Mon": "%b", "FMDay": "%A", "Dy": "%a", "AM": "%p", "PM": "%p"}
TIME_FIELDS = {
    "Month": "rpad(monthname($1), 9, ' ')",
    "MON": "upper(strftime($1, '%b'))",
    "Day": "rpad(dayname($1), 9, ' ')",
    "DY": "upper(strftime($1, '%a'))",
    "D": "(dayofweek($1) + 1)::VARCHAR",
    "Q": "quarter($1)::VARCHAR",
}
PIECE = "|".join(['"[^"]*"', *sorted([*TIME_CODES, *TIME_FIELDS, "SSSS", "ssss"], key=len, reverse=True), "(?s:.)"])
PLACEHOLDERS = {"%s": "pg_text", "%I": "quote_ident", "%L": "quote_nullable"}


def time_as_text(time: Node, pattern: str) -> Node:
    parts = []
    for is_own, pieces in groupby(re.findall(PIECE, pattern), TIME_FIELDS.__contains__):
        if is_own:
            parts += [expression(TIME_FIELDS[piece], time) for piece in pieces]
        else:
            parts.append(expression("strftime($1, $2)", time, text("".join(_code(piece, pattern) for piece in pieces))))
    return reduce(partial(expression, "$1 || $2"), parts or [expression("NULL::VARCHAR")])


def strptime_format(pattern: str) -> str:
    return "".join(_code(piece, pattern) for piece in re.findall(PIECE, pattern))


def _code(piece: str, pattern: str) -> str:
    if piece in TIME_CODES:
        return TIME_CODES[piece]
    if re.match(r"[^\W_T]", piece):
        raise PgError(NOT_SUPPORTED, f"the format '{pattern}' is not supported; use strftime or printf")
    return piece.strip('"').replace("%", "%%")


def formatted(pattern: str, values: list[Node]) -> Node:
    pieces, rest = [], iter(values)
    for piece in re.split("(%.?)", pattern):
        if piece == "%%" or not piece.startswith("%"):
            pieces.append(text(piece.replace("%%", "%")))
        elif piece in PLACEHOLDERS and (value := next(rest, None)):
            pieces.append(pg_call(PLACEHOLDERS[piece], value))
        else:
            raise PgError(NOT_SUPPORTED, "format takes %s, %I and %L, and a value for each")
    return call_of("concat", *pieces)
