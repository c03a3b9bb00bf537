"""What stpme_db keeps for one connection: the models and calls that its query is using."""

import threading
from typing import NamedTuple
from weakref import WeakValueDictionary

import duckdb

from stpme_db.engine.handles import Handle
from stpme_db.engine.job import Job, Progress
from stpme_db.engine.store import find_header, headers_of, read_headers
from stpme_db.extension.catalog import LOADERS

RECENT_MODELS = 6

# Models in memory, by kind and version, which sessions share. One goes when no session uses it, unless it is the
# newest version of one of the last few read: a server may open a connection for each request.
_loaded: WeakValueDictionary[tuple[str, int], Handle] = WeakValueDictionary()
_recent: dict[tuple[str, str, str], Handle] = {}
_loading = threading.RLock()


class _Pin(NamedTuple):
    transaction: tuple[int, int]
    model: Handle


class Session:
    commits = 0  # by CALLs anywhere in this process: while it stands still, no CALL has changed a model

    def __init__(self, con: duckdb.DuckDBPyConnection) -> None:
        self.cursor = con.cursor()  # a UDF cannot use the connection that is running it
        self.allows_calls = self.allows_writes = True
        self.progress: Progress | None = None
        self._pins: dict[tuple[str, str, str], _Pin] = {}
        self._calls: list[tuple[int, Handle]] = []
        self._calls_ended = 0
        self._lock = threading.RLock()

    def load(self, transaction: int, database: str, kind: str, model: str) -> Handle:
        """A model as arrays. Within a transaction it stays the same, unless this session itself runs a CALL."""
        key, now = (database, kind, model), (transaction, self._calls_ended)
        with self._lock:
            if key not in self._pins or self._pins[key].transaction != now:
                self._pins[key] = _Pin(now, self._newest(database, kind, model))
            return self._pins[key].model

    def newest(self, database: str, kind: str, model: str) -> Handle:
        """The same outside any query, which leaves alone the model that a query is using."""
        with self._lock:
            return self._newest(database, kind, model)

    def keep_call(self, transaction: int, call: Handle) -> None:
        """Keep a call until its transaction is over. It may be planned and never run, or fail half way."""
        with self._lock:
            self._calls = [kept for kept in self._calls if kept[0] == transaction] + [(transaction, call)]

    def note_commit(self) -> None:
        self._calls_ended += 1
        Session.commits += 1

    def _newest(self, database: str, kind: str, model: str) -> Handle:
        loader = LOADERS[kind]
        header = find_header(read_headers(self.cursor, database), model, loader.part)
        if handle := _loaded.get((kind, header.version)):
            return handle
        with _loading, Job(self.cursor, database) as job:
            job.con.begin()  # one snapshot of all the tables, which may be newer than the header above
            job.variables["model"] = model
            header = find_header(headers_of(job), model, loader.part)
            handle = _loaded.get((kind, header.version)) or Handle(loader.function(job, header))
            _recent.pop((database, kind, model), None)
            _loaded[kind, header.version] = _recent[database, kind, model] = handle
            if len(_recent) > RECENT_MODELS:
                del _recent[next(iter(_recent))]
            return handle
