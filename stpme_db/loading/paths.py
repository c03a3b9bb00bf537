"""Tells the name of a file from the name of a table."""

import re

from stpme_db.loading.readers import ending_of, format_of

# Endings that mark a file which is certainly not delimited text. Such a file is refused unless a reader takes it.
NOT_TEXT = "xlsx?|ods|zip|7z|tar|tgz|bz2|xz|shp|gpkg|kml|kmz|fit|tcx|xml|osm|pbf|feather|arrow|duckdb|db"


def is_unsupported(file: str) -> bool:
    """Whether the ending is that of a well-known format for which there is no reader."""
    return re.fullmatch(NOT_TEXT, ending_of(file) or "") is not None and format_of(file) is None


def is_path(source: str | list[str]) -> bool:
    """Whether a loader's source names files: it has a slash, a wildcard or a file's ending, and no quotes."""
    if not isinstance(source, str):
        return True
    if not source.endswith('"') and re.search(r"[/\\*]|^\.\.?$", source):
        return True
    return format_of(source) is not None or is_unsupported(source)
