"""Users' names for tables, as SQL. sqlglot is imported late because most processes only predict."""

import re
from functools import lru_cache


@lru_cache
def quoted(*parts: str) -> str:
    """A name, or a qualified one, whose parts stay names whatever they hold."""
    from sqlglot import exp

    return ".".join(exp.to_identifier(part, quoted=True).sql("duckdb") for part in parts)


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


def is_path(source: str | list[str]) -> bool:
    """Whether a loader's source names files: it has a slash, a wildcard or a file's ending, and no quotes."""
    endings = (
        "csv|tsv|tab|txt|log|dat|plt|gz|zst|parquet|geoparquet|pq|json|jsonl|ndjson|geojson|geojsonl|gpx|xlsx|xls|zip|"
        "pbf|osm|xml|bz2"
    )
    pattern = rf'(?is)(?!.*"$)(.*[/\\*].*|.*\.({endings})|\.\.?)'
    return not isinstance(source, str) or re.fullmatch(pattern, source) is not None
