"""Writes reference.md from the source: `python docs/make_reference.py`. A test checks that it is current."""

import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import duckdb
import msgspec

import stpme_db
from stpme_db.api.signatures import descriptions_of
from stpme_db.cli import stpme
from stpme_db.engine.comments import heading
from stpme_db.engine.job import Job
from stpme_db.engine.steps import SQL_FOLDER, definitions_under
from stpme_db.extension.catalog import PROCEDURES

FILE = Path(__file__).with_name("reference.md")
COLUMNS = "SELECT column_name, data_type, comment FROM duckdb_columns() WHERE table_name = ? ORDER BY column_index"


def table(titles: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join("| " + " | ".join(str(cell or "").replace("|", "\\|") for cell in line) + " |" for line in lines)


def functions() -> Iterator[str]:
    yield "## SQL functions\n\n[sql.md](sql.md) explains their results."
    rows = []
    for file in sorted((SQL_FOLDER / "macros").rglob("*.sql"), key=lambda file: file.name):
        sql = file.read_text(encoding="utf-8")
        for signature in re.findall(r"(?s)TEMP MACRO ((?!stpme_)\w+\(.*?\))\s+AS\s", sql):
            rows.append([f"`{' '.join(signature.split()).replace('( ', '(').replace(' )', ')')}`", heading(sql)])
    yield table(["function", "gives"], rows)


def calls() -> Iterator[str]:
    yield "## CALLs\n\nThe first option is positional, and the others are written `name := value`."
    for name, procedure in sorted(PROCEDURES.items()):
        yield f"### {name}\n\n{inspect.getdoc(procedure.options)}"
        rows, meanings = [], descriptions_of(procedure.options)
        for field in msgspec.structs.fields(procedure.options):
            has_default = not field.required and field.default is not None
            default = f"`{msgspec.json.encode(field.default).decode()}`" if has_default else ""
            rows.append([f"`{field.name}`", default, meanings[field.name]])
        yield table(["option", "default", "meaning"], rows)
        yield f"Result: {', '.join(f'`{column}`' for column in procedure.row.__struct_fields__)}."


def tables(con: duckdb.DuckDBPyConnection) -> Iterator[str]:
    yield "## Tables and views"
    with Job(con, "memory") as job:
        described = {step.name: step.comment for step in definitions_under()}
        job.create(*sorted(definitions_under(), key=lambda step: len(step.reads) > 0))  # tables before views
        stored_tables = job.stored_tables()
        for name, comment in sorted(described.items()):
            if name in stored_tables:
                yield f"### {name}\n\n{comment}"
                columns = job.con.execute(COLUMNS, [name]).fetchall()
                yield table(["column", "type", ""], ([f"`{column}`", *rest] for column, *rest in columns))
            else:
                yield f"### {name}\n\nA view. {comment}"


def python() -> Iterator[str]:
    yield "## Python\n\n`con` is either kind of connection. The options after `*` are those of its CALL."
    public = [getattr(stpme_db, name) for name in stpme_db.__all__ if name.islower()]
    public += [method for name, method in vars(stpme_db.Model).items() if not name.startswith("_")]
    rows = []
    for function in filter(inspect.isfunction, public):
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
        signature = inspect.Signature([parameter for parameter in parameters if parameter.name != "self"])
        rows.append([f"`{function.__qualname__}{signature}`", (inspect.getdoc(function) or "").split("\n\n")[0]])
    yield table(["function", "does"], rows)


def commands(group: click.Group = stpme, path: str = "stpme") -> Iterator[list[str]]:
    for name, command in sorted(group.commands.items()):
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
        else:
            usage = " ".join([path, name, *command.collect_usage_pieces(click.Context(command))[1:]])
            flags = [f"`{option.opts[-1]}`" for option in command.params if isinstance(option, click.Option)]
            yield [f"`{usage}`", command.get_short_help_str(200), " ".join(flags)]


def reference() -> str:
    with duckdb.connect() as con:
        stpme_db.register(con)
        parts = ["# Reference\n\nGenerated from the source by `python docs/make_reference.py`.", *functions(), *calls()]
        parts += [
            *python(),
            "## Commands\n\n`--help` explains each option.",
            table(["command", "does", "options"], commands()),
        ]
        return "\n\n".join([*parts, *tables(con)]) + "\n"


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8")
