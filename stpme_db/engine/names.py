"""Users' names for tables. sqlglot is imported late because most processes only predict."""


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
