"""Progress within one long query."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from stpme_db.engine.job import Job


@contextmanager
def reporting(job: Job, doing: str, done: int, now: int, total: int) -> Iterator[None]:
    """Report the progress of the job's queries, which handle `now` items of a `total` of which `done` are done."""
    ended = threading.Event()

    def watch() -> None:
        share = 0.0
        while not ended.wait(0.2):
            share = max(share, job.con.query_progress() / 100)
            job.report(doing, (done + now * share) / total)

    job.con.execute("SET enable_progress_bar = true; SET enable_progress_bar_print = false")
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
