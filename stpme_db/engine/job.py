"""The one executor of the files under sql/."""

import itertools
import logging
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any, TypeVar

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stpme_db.engine import comments
from stpme_db.engine.handles import Handle
from stpme_db.engine.names import quoted
from stpme_db.engine.steps import SQL_FOLDER as SQL_FOLDER
from stpme_db.engine.steps import Step, Table

Result = TypeVar("Result")

log = logging.getLogger("stpme_db.steps")
_table_numbers = itertools.count(1)

Progress = Callable[[str, float | None], None]  # what is being done, and the share of it that is done


def sql_text(name: str) -> str:
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")


def current_database(con: duckdb.DuckDBPyConnection) -> str:
    return con.execute("SELECT current_database()").fetchall()[0][0]


class Job:
    """A cursor of its own for one piece of work: a CALL, or reading a model.

    Its TEMP tables hold the steps between, and vanish with it, as does whatever it has not committed. Stored
    tables are those of the schema `main` in the caller's current database.
    """

    def __init__(
        self, parent: duckdb.DuckDBPyConnection, database: str, schema: str = "main", progress: Progress | None = None
    ) -> None:
        self.con = parent.cursor()
        self.con.execute(f"USE {quoted(database, 'main')}")
        for (setting,) in self.con.execute(sql_text("engine/unusual_settings")).fetchall():
            self.con.execute(f"SET SESSION {setting}")
        self.database, self.callers_schema = database, schema
        self.variables: dict[str, Any] = {}  # the $names that every file may use
        self.tables: dict[str, str] = {}  # the $names that stand for a table, each with its quoted name
        self.rehearsing = False  # if set, stored tables are made as TEMP tables, which hide the real ones
        self._progress = progress
        self._lent: list[Handle[object]] = []

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.con.close()
        self._lent.clear()

    def report(self, doing: str, share_done: float | None = None) -> None:
        if self._progress:
            self._progress(doing, share_done)

    def register(self, value: object) -> int:
        """A number to pass as a parameter, which a UDF turns back into `value` with `handles.resolve`."""
        self._lent.append(Handle(value))
        return self._lent[-1].number

    lend = register

    def view_of(self, rows: object) -> Table:
        """An Arrow table, or a dict of arrays, as an input for steps. It is not copied."""
        view = _new_table("rows")
        self.con.register(view.name, rows)
        return view

    def make(self, step: Step, /, **arguments: Any) -> Table:
        """Run a step that makes a TEMP table or view, and return that. Each call makes a new one."""
        if not step.makes:
            raise TypeError(f"{step} makes no table")
        made = _new_table(step.makes)
        self._execute(step, arguments, _rows_written, lambda rows: rows, made)
        return made

    def run(self, step: Step | str, /, **arguments: Any) -> duckdb.DuckDBPyConnection:
        """Run a step that changes tables, or creates macros."""
        if isinstance(step, str):
            return self._run_file(step, **arguments)
        self._execute(step, arguments, _rows_written, lambda rows: rows)
        return self.con

    def rows(self, step: Step, /, **arguments: Any) -> list[tuple[Any, ...]]:
        """The result of a step's last statement."""
        return self._execute(step, arguments, lambda con: con.fetchall(), len)

    def arrow(self, step: Step, /, **arguments: Any) -> pa.Table:
        """The result of a step that is one query, as Arrow."""
        began = time.perf_counter()
        rows = self.query(step, **arguments).to_arrow_table()
        _log(step, len(rows), began)
        return rows

    def query(self, step: Step, /, **arguments: Any) -> duckdb.DuckDBPyRelation:
        """A step that is one query, as a relation. DuckDB runs it at once if it has parameters, and else on demand."""
        return self.con.sql(self._sql(step, arguments), params={name: arguments[name] for name in step.parameters})

    def drop(self, *tables: Table) -> None:
        """Free the memory of tables that steps have made, before the job ends."""
        for table in tables:
            self.con.execute(f"DROP TABLE {table.name}")

    def create(self, *definitions: Step | str) -> None:
        """Create the stored tables that these steps define, where they are missing."""
        existing = self.stored_tables()
        for step in definitions:
            if isinstance(step, str):
                self._create_from_file(step)
            elif step.defines and step.defines not in existing:
                sql = f"{step.sql}\n{comments.on_columns(step.defines, step.sql)}"
                self.con.execute(sql.replace("CREATE TABLE", "CREATE TEMP TABLE") if self.rehearsing else sql)

    def _sql(self, step: Step, arguments: Mapping[str, Any], made: Table | None = None) -> str:
        step.check(arguments)
        tables = {name: arguments[name] for name in step.inputs}
        if step.makes:
            if not made:
                raise TypeError(f"{step} makes a table, so it is run with `make`")
            tables[step.makes] = made
        return step.sql_on(tables)

    def _execute(
        self,
        step: Step,
        arguments: Mapping[str, Any],
        fetch: Callable[[duckdb.DuckDBPyConnection], Result],
        count_rows: Callable[[Result], int],
        made: Table | None = None,
    ) -> Result:
        began = time.perf_counter()
        for statement in self.con.extract_statements(self._sql(step, arguments, made)):
            self.con.execute(statement, {name: arguments[name] for name in statement.named_parameters})
        result = fetch(self.con)
        _log(step, count_rows(result), began)
        return result

    def _run_file(self, name: str, **variables: Any) -> duckdb.DuckDBPyConnection:
        """Run sql/<name>.sql with its $names filled in, and return the cursor, which holds the last result.

        A file named stpme_* makes a stored table or view. A table's definition runs only where it is missing.
        """
        statements = self.con.extract_statements(Template(sql_text(name)).safe_substitute(self.tables))
        if Path(name).name.startswith("stpme_"):
            self._create_from_file(name)
            statements = [statement for statement in statements if not _defines(statement)]
        for statement in statements:
            self.con.execute(statement, self._parameters(statement, variables))
        return self.con

    def _create_from_file(self, name: str) -> None:
        if Path(name).name not in self.stored_tables():
            for statement in filter(_defines, self.con.extract_statements(sql_text(name))):
                text = f"{statement.query};\n{comments.on_columns(Path(name).name, statement.query)}"
                self.con.execute(text.replace("CREATE TABLE", "CREATE TEMP TABLE") if self.rehearsing else text)

    def create_all(self, folder: str) -> None:
        """`create` each stored table that a file in sql/<folder> itself defines."""
        for file in sorted((SQL_FOLDER / folder).glob("stpme_*.sql")):
            self.create(f"{folder}/{file.stem}")

    def stored_tables(self) -> set[str]:
        rows = self.run("engine/stored_tables", database="temp" if self.rehearsing else self.database).fetchall()
        return {name for (name,) in rows}

    def row(self, step: Step | str, /, **arguments: Any) -> dict[str, Any]:
        """The one row of a step's result, by column."""
        (row, *_) = self.run(step, **arguments).fetchall() if isinstance(step, str) else self.rows(step, **arguments)
        return dict(zip([column[0] for column in self.con.description], row, strict=True))

    def arrays(self, step: Step | str, /, **arguments: Any) -> dict[str, NDArray[Any]]:
        """The columns of a step's result, which must hold no NULL."""
        if isinstance(step, str):
            columns = self.run(step, **arguments).fetchnumpy()
        else:
            columns = self._execute(step, arguments, lambda con: con.fetchnumpy(), _length_of_columns)
        return {name: np.asarray(column) for name, column in columns.items()}

    def table(self, name: str, **variables: Any) -> pa.Table:
        """The result of a file that is one query, as Arrow."""
        (query,) = self.con.extract_statements(sql_text(name))
        return self.con.sql(query.query, params=self._parameters(query, variables)).to_arrow_table()

    def append(self, table: str, rows: pa.Table) -> None:
        """Add rows to a TEMP table, which the first of them define."""
        self.con.register("appended_rows", rows)
        self.con.execute(f"CREATE TEMP TABLE IF NOT EXISTS {quoted(table)} AS FROM appended_rows LIMIT 0")
        self.con.execute(f"INSERT INTO {quoted('temp', table)} FROM appended_rows")
        self.con.unregister("appended_rows")

    def gives_rows(self, query: str) -> bool:
        """Whether a query on stored tables has any. It is tried on another cursor, as an error ends a transaction."""
        with Job(self.con, self.database) as other, suppress(duckdb.Error):
            return bool(other.con.execute(query).fetchall())
        return False

    def threads(self) -> int:
        """How many threads DuckDB may use, and so how many the job's own work may."""
        return self.con.execute("SELECT current_setting('threads')").fetchall()[0][0]

    def count(self, table: Table | str) -> int:
        return len(self.con.table(table if isinstance(table, str) else table.name))

    def columns(self, table: Table | str) -> list[str]:
        return self.con.table(table if isinstance(table, str) else table.name).columns

    def _parameters(self, statement: duckdb.Statement, variables: dict[str, Any]) -> dict[str, Any]:
        return {key: (self.variables | variables)[key] for key in statement.named_parameters}


def _new_table(name: str) -> Table:
    """A name that no other table of any job has, so that a Table always means the same rows."""
    return Table(f"{name}_{next(_table_numbers)}")


def _rows_written(con: duckdb.DuckDBPyConnection) -> int:
    """By the statement that has just run. One that creates a view or a macro reports none."""
    counts = con.fetchall()
    return counts[0][0] if counts else 0


def _length_of_columns(columns: Mapping[str, Any]) -> int:
    return len(next(iter(columns.values())))


def _log(step: Step, rows: int, began: float) -> None:
    """Arguments are left out, since they may hold users' data."""
    log.debug("%s: %d rows in %.1f ms", step, rows, 1000 * (time.perf_counter() - began))


def _defines(statement: duckdb.Statement) -> bool:
    return re.search(r"(?m)^(CREATE TABLE|CREATE VIEW|COMMENT ON) ", statement.query) is not None
