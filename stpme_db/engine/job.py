"""The one executor of the files under sql/."""

import re
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stpme_db.engine import comments
from stpme_db.engine.handles import Handle
from stpme_db.engine.names import quoted

SQL_FOLDER = Path(str(files("stpme_db.sql")))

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
        self._lent: list[Handle] = []

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.con.close()
        self._lent.clear()

    def report(self, doing: str, share_done: float | None = None) -> None:
        if self._progress:
            self._progress(doing, share_done)

    def lend(self, value: object) -> int:
        """A number for a $name, which a UDF turns back into `value` with `handles.resolve`."""
        self._lent.append(Handle(value))
        return self._lent[-1].number

    def run(self, name: str, **variables: Any) -> duckdb.DuckDBPyConnection:
        """Run sql/<name>.sql with its $names filled in, and return the cursor, which holds the last result.

        A file named stpme_* makes a stored table or view. A table's definition runs only where it is missing.
        """
        statements = self.con.extract_statements(Template(sql_text(name)).safe_substitute(self.tables))
        if Path(name).name.startswith("stpme_"):
            self.create(name)
            statements = [statement for statement in statements if not _defines(statement)]
        for statement in statements:
            self.con.execute(statement, self._parameters(statement, variables))
        return self.con

    def create(self, name: str) -> None:
        """Make the stored table that sql/<name>.sql defines, if it is missing, and leave it empty."""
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

    def row(self, name: str, **variables: Any) -> dict[str, Any]:
        result = self.run(name, **variables)
        return dict(zip([column[0] for column in result.description], result.fetchall()[0], strict=True))

    def arrays(self, name: str, **variables: Any) -> dict[str, NDArray[Any]]:
        """The result's columns, which must hold no NULL."""
        return {key: np.asarray(column) for key, column in self.run(name, **variables).fetchnumpy().items()}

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

    def count(self, table: str) -> int:
        return len(self.con.table(table))

    def columns(self, table: str) -> list[str]:
        return self.con.table(table).columns

    def _parameters(self, statement: duckdb.Statement, variables: dict[str, Any]) -> dict[str, Any]:
        return {key: (self.variables | variables)[key] for key in statement.named_parameters}


def _defines(statement: duckdb.Statement) -> bool:
    return re.search(r"(?m)^(CREATE TABLE|CREATE VIEW|COMMENT ON) ", statement.query) is not None
