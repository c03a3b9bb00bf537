"""The steps in the files under sql/: what each declares, and its SQL with the tables of one call filled in.

docs/architecture.md describes the format of those files. `Job` runs the steps.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

SQL_FOLDER = Path(str(files("stpme_db.sql")))
STORED_PREFIX = "stpme_"

_STEP_LINE = re.compile(r"(?m)^-- step: (\w+)\n")
_DECLARATION = re.compile(r"-- (reads|changes|parameters|makes|defines): (.+)")
# A word where SQL has the name of a table. Comments and quoted text are matched first, so that they stay as they are.
_TABLE_NAME = re.compile(
    r"""--.*|'[^']*'|"[^"]*"|"""
    r"(?P<keyword>\b(?:FROM|JOIN|INTO|UPDATE|USING|TABLE|VIEW|EXISTS)\s+)(?P<table>[a-z_]\w*)\b(?!\()|"
    r"(?<![.\w$])(?P<qualifier>[a-z_]\w*)(?=\.)"
)


@dataclass(frozen=True)
class Table:
    """A table or view as a value: one that a step made, or any other that a job's cursor can see."""

    name: str  # as SQL writes it, with quotes where it needs them


@dataclass(frozen=True)
class Step:
    """One or more statements, with all that they read and make."""

    file: str
    name: str
    comment: str
    sql: str
    reads: tuple[str, ...] = ()  # tables
    changes: tuple[str, ...] = ()  # tables, which it may also read
    parameters: tuple[str, ...] = ()  # without the $
    makes: str | None = None  # a TEMP table or view
    defines: str | None = None  # a stored table or view

    def __str__(self) -> str:
        return f"{self.file}.sql: {self.name}"

    @cached_property
    def stored_tables(self) -> frozenset[str]:
        """The tables of stpme_db itself that it uses. The job knows where they are, so a call does not pass them."""
        return frozenset(table for table in self.reads + self.changes if table.startswith(STORED_PREFIX))

    @cached_property
    def inputs(self) -> frozenset[str]:
        """The tables that a call passes."""
        return frozenset(self.reads + self.changes) - self.stored_tables

    def check(self, arguments: Mapping[str, object]) -> None:
        """Raise unless these are exactly its inputs, each a Table, and its parameters."""
        wanted = self.inputs.union(self.parameters)
        if arguments.keys() != wanted:
            raise TypeError(f"{self} takes {sorted(wanted)}, and was given {sorted(arguments)}")
        for name, value in arguments.items():
            if isinstance(value, Table) != (name in self.inputs):
                kind = "a Table" if name in self.inputs else "a parameter"
                raise TypeError(f"{self} takes {kind} as {name}, and was given a {type(value).__name__}")

    def layout_on(self, tables: Mapping[str, Table]) -> str:
        """Of a step that defines a table: what follows its name, such as the list of its columns."""
        definition, _, _ = self.sql_on(tables).partition(";\n")
        return definition.removeprefix(f"CREATE TABLE {self.defines} ")

    def sql_on(self, tables: Mapping[str, Table]) -> str:
        """Its SQL, with these tables in the place of the names that it has for them."""

        def rename(match: re.Match[str]) -> str:
            table = tables.get(match["table"] or match["qualifier"])
            return (match["keyword"] or "") + table.name if table else match[0]

        return _TABLE_NAME.sub(rename, self.sql)


class SqlFile:
    """The steps of sql/<name>.sql, as attributes. The file is read when the first of them is wanted."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> Step:
        if name.startswith("_") or name not in self._steps:
            raise AttributeError(f"the SQL file has no step {name}")
        return self._steps[name]

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps.values())

    @cached_property
    def _steps(self) -> dict[str, Step]:
        _, *pieces = _STEP_LINE.split(sql_text(self._name))
        names, texts = pieces[::2], pieces[1::2]
        if len(set(names)) < len(names):
            raise ValueError(f"two steps of {self._name}.sql have the same name")
        return {name: _parse(self._name, name, text) for name, text in zip(names, texts, strict=True)}


def sql_text(name: str) -> str:
    """All of sql/<name>.sql. Files that only create macros or the server's catalog have no steps, and run whole."""
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


@cache
def definitions_under(folder: str = "") -> list[Step]:
    """The steps that define stored tables and views, in all files under a folder of sql/."""
    paths = sorted((SQL_FOLDER / folder).rglob("*.sql"))
    names = [path.relative_to(SQL_FOLDER).with_suffix("").as_posix() for path in paths]
    return [step for name in names for step in SqlFile(name) if step.defines]


def _parse(file: str, name: str, text: str) -> Step:
    """`text` is what follows the step's name: lines of comment and declarations, then the SQL."""
    lines, comment = text.splitlines(), []
    declared: dict[str, tuple[str, ...]] = {}
    while lines[0].startswith("--"):
        line = lines.pop(0)
        if match := _DECLARATION.fullmatch(line):
            declared[match[1]] = declared.get(match[1], ()) + tuple(re.findall(r"\w+", match[2]))
        else:
            comment.append(line[2:].strip())
    (makes,), (defines,) = declared.get("makes", [None]), declared.get("defines", [None])
    reads, changes, parameters = (declared.get(key, ()) for key in ("reads", "changes", "parameters"))
    return Step(file, name, " ".join(comment), "\n".join(lines).strip(), reads, changes, parameters, makes, defines)
