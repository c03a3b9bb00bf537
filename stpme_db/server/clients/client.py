"""What the server keeps for one client: settings, the transaction, prepared statements and open results.

As under READ COMMITTED, each query sees the data as it is then, so a client's transaction needs none in DuckDB.
"""

import json
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

import duckdb
import pyarrow as pa
from pg_mimic.errors import PgError

from stpme_db.job import sql_text
from stpme_db.registration import session_of
from stpme_db.server.clients.portals import Portal, Statement
from stpme_db.server.clients.settings import Settings, seconds_of
from stpme_db.server.database import Database
from stpme_db.server.errors import NOT_SUPPORTED, PAST_LIMIT
from stpme_db.server.options import KEPT
from stpme_db.server.queries.columns import Column
from stpme_db.server.queries.parameters import without_trajectories
from stpme_db.server.queries.plans import Plan, plan_of

BATCH_ROWS = 2048
RECENT_PLANS = 64


class Client:
    def __init__(self, database: Database, settings: dict[str, str], query_s: float) -> None:
        self.database, self.query_s = database, query_s
        self.initial_settings = settings
        self.settings = Settings(settings, settings)
        self.savepoints: list[tuple[str | None, Settings]] = []  # the first is the transaction's start
        self.failed = False
        self._settled = self.settings  # as the last transaction left them
        self.paused_since: float | None = None  # in the middle of a result, which keeps DuckDB from a checkpoint
        self.statements: dict[str, Statement] = {}
        self.portals: dict[str, Portal] = {}
        self._plan = lru_cache(RECENT_PLANS)(self._new_plan)
        self._spare: duckdb.DuckDBPyConnection | None = None
        self._applied: dict[duckdb.DuckDBPyConnection, dict[str, object]] = {}  # the settings of each open connection
        self._lock = threading.Lock()
        self._busy: duckdb.DuckDBPyConnection | None = None
        self._deadline: float | None = None
        self._cancelled = False

    def plan(self, query: str, declared: tuple[int, ...]) -> Plan:
        era = self.database.era
        query, constants = (query, {}) if declared else without_trajectories(query, self.database.names(era))
        plan = self._plan(era, query, declared)
        return plan._replace(parameters=[], used=set(), constants=constants) if constants else plan

    def fail(self) -> None:
        """After an error. Even with no BEGIN, what was sent together is one transaction, and is undone."""
        self.failed = bool(self.savepoints)
        if not self.failed:
            self.settings = self._settled

    def settle(self) -> None:
        """Outside a transaction, let go of what lasts only as long as one."""
        if not self.savepoints:
            self.settings = self._settled = Settings(self.settings.lasting, self.settings.lasting)
            self.close(*[name for name, portal in self.portals.items() if not portal.held])

    def columns(self, statement: Statement) -> list[Column] | None:
        if statement.fetch and statement.fetch.tag == "FETCH":
            statement = self.portal(statement.fetch.cursor).statement
        return statement.plan.shape.columns if statement.plan and not statement.command else None

    def portal(self, name: str) -> Portal:
        if name not in self.portals:
            raise PgError("34000", f'cursor "{name}" does not exist')
        return self.portals[name]

    def open(self, name: str, portal: Portal) -> None:
        if name and name in self.portals:
            raise PgError("42P03", f'cursor "{name}" already exists')
        self.close(name)
        if name:
            check_room("open cursors", len(self.portals.keys() - {""}))
        self.portals[name] = portal

    def close(self, *names: str) -> None:
        for name in names:
            if portal := self.portals.pop(name, None):
                self._release(portal)
        self._note_pause()

    def batches(self, portal: Portal, most: int, binary: tuple[bool, ...]) -> Iterator[list[pa.Array]]:
        """The portal's next rows, or all of them if `most` is 0, by column. The first call starts its query.

        DuckDB streams Arrow only from a relation, which it plans twice, so small results and cursors come as tuples.
        """
        if not portal.started and (plan := portal.statement.plan):
            portal.started, portal.binary = True, binary
            sql, values = plan.formatted_sql(binary), portal.values | plan.constants
            if not most and not plan.shape.had_few_rows:
                with self._connection().sql(sql, params=values).to_arrow_reader(BATCH_ROWS) as reader:
                    for batch in reader:
                        yield batch.columns
                        self._raise_if_stopped()
                return
            portal.con, self._spare = self._connection().execute(sql, values), None
        if binary != portal.binary:
            raise PgError(NOT_SUPPORTED, "a cursor's rows must all be fetched in the same format")
        self._busy, left = portal.con, most or sys.maxsize
        while left and portal.con:
            wanted = min(left, BATCH_ROWS)
            rows = portal.con.fetchmany(wanted)
            left -= len(rows)
            if len(rows) < wanted:
                self._release(portal)
            if rows:
                yield list(map(pa.array, zip(*rows, strict=True)))
            self._raise_if_stopped()

    def start_clock(self) -> None:
        self._raise_if_stopped()
        own_limit_s = seconds_of(self.settings.now["statement_timeout"]) or self.query_s
        self._deadline = time.monotonic() + min(own_limit_s, self.query_s)

    @contextmanager
    def working(self) -> Iterator[None]:
        """What is done in here can be cancelled, and has a time limit."""
        self._cancelled, self.paused_since = False, None
        self.start_clock()
        try:
            yield
        except Exception:
            self._raise_if_stopped()
            raise
        finally:
            with self._lock:
                self._deadline = self._busy = None
            self._note_pause()

    def cancel(self) -> None:
        self._cancelled = True
        self.interrupt_if_due()

    def interrupt_if_due(self) -> None:
        """For another thread to call again and again, since DuckDB forgets an interrupt that comes between queries."""
        with self._lock, suppress(duckdb.ConnectionException):
            if self._busy and self._deadline and (self._cancelled or time.monotonic() > self._deadline):
                self._busy.interrupt()

    def disconnect(self) -> None:
        self.portals.clear()
        self._plan.cache_clear()
        for con in self._applied:
            con.close()
        self._applied, self._spare = {}, None

    def _note_pause(self) -> None:
        is_paused = not self._deadline and any(portal.con for portal in self.portals.values())
        self.paused_since = time.monotonic() if is_paused else None

    def _release(self, portal: Portal) -> None:
        con, portal.con = portal.con, None
        if con and self._spare:
            del self._applied[con]
            con.close()
        elif con:
            con.abort()  # of any rows left
            self._spare = con

    def _raise_if_stopped(self) -> None:
        if self._cancelled:
            raise PgError("57014", "canceling statement due to user request")
        if self._deadline and time.monotonic() > self._deadline:
            raise PgError("57014", f"canceling statement due to statement timeout (at most {self.query_s:g} s here)")

    def _new_plan(self, era: int, query: str, declared: tuple[int, ...]) -> Plan:
        return plan_of(self._connection(), self.database.names(era), query, declared)

    def _connection(self) -> duckdb.DuckDBPyConnection:
        """A DuckDB connection that holds no result, with this client's settings."""
        if not self._spare:
            self._spare = self.database.cursor()
            session_of(self._spare).allows_calls = False
            self._applied[self._spare] = {}
            self._spare.execute(sql_text("server/session"))
        con, now = self._spare, self.settings.now
        wanted = {"SESSION TimeZone": now["timezone"], "VARIABLE pg_settings": now, "VARIABLE era": self.database.era}
        for name, value in wanted.items():
            if self._applied[con].get(name) != value:
                con.execute(f"SET {name} = ?", [json.dumps(value) if value is now else value])
        self._applied[con] = wanted
        self._busy = con
        return con


def check_room(what: str, count: int) -> None:
    if count >= KEPT[what]:
        raise PgError(PAST_LIMIT, f"a connection can have at most {KEPT[what]:,} {what}")
