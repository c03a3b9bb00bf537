"""Users' names for tables and files. sqlglot is imported late because most processes only predict."""

import re

ENDINGS = {
    "csv": "csv|tsv|tab|txt|log|dat|plt",
    "parquet": "parquet|geoparquet|pq",
    "json": "json|jsonl|ndjson|geojson|geojsonl",
    "gpx": "gpx",
    "other": "xlsx?|ods|zip|7z|tar|tgz|bz2|xz|shp|gpkg|kml|kmz|fit|tcx|xml|osm|pbf|feather|arrow|duckdb|db",
}


def quoted(*parts: str) -> str:
    """A name, or a qualified one, whose parts stay names whatever they hold."""
    return ".".join('"{}"'.format(part.replace('"', '""')) for part in parts)


def name_parts(name: str) -> list[str]:
    """The parts of a name as SQL reads it: `city."My trips"` has two. Any other text is one name."""
    import sqlglot
    from sqlglot.errors import TokenError

    try:
        tokens = sqlglot.tokenize(name, "duckdb")
    except TokenError:
        return [name]
    parts = [token.text for token in tokens[::2]]
    spellings = [quoted(part) if name[token.start] == '"' else part for part, token in zip(parts, tokens[::2])]  # noqa: B905
    return parts if ".".join(spellings) == name else [name]


def format_of(file: str) -> str | None:
    """The key in ENDINGS of a file's ending, which may be followed by that of a compression."""
    return next((kind for kind, ends in ENDINGS.items() if re.search(rf"(?i)\.({ends})(\.gz|\.zst)?$", file)), None)


def is_path(source: str | list[str]) -> bool:
    """Whether a loader's source names files: it has a slash, a wildcard or a file's ending, and no quotes."""
    if not isinstance(source, str) or format_of(source):
        return True
    return not source.endswith('"') and re.search(r"[/\\*]|^\.\.?$", source) is not None
