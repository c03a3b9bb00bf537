"""`stpme serve` on the San Francisco trips: python benchmarks/server.py

The clients are psycopg 3 in this process, on the same machine. It takes about two minutes.
"""

import json
import os
import re
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import psutil
import psycopg
from measure import SHARED, STPME, least_seconds, print_table, run_child

import stpme_db

ONE_GIVEN = "SELECT * FROM predict_destination(%s, k := 3)"
ONE_STORED = "SELECT p.* FROM live, predict_destination(traj, k := 3) p WHERE trip_id = %s"
MANY = "SELECT object_id, p.* FROM cut, predict_destination(traj, k := 5) p"
SLOW = "SELECT sum(hash(a.trip_id, b.trip_id)) FROM trips a, trips b"


def make(db: Path) -> None:
    with stpme_db.connect(db) as con:
        stpme_db.load_trips(con, SHARED / "data/sf/train.parquet")
        cut = "SELECT trip_id, object_id, trip_prefix(traj, 0.5) AS traj FROM read_parquet(?)"
        con.execute(f"CREATE TABLE cut AS {cut}", [str(SHARED / "data/sf/test.parquet")])
        con.execute("CREATE TABLE live AS FROM cut LIMIT 500")
        stpme_db.train_model(con)
        fixes = "SELECT trip_id, object_id, unnest(traj, recursive := true) FROM cut ORDER BY traj[1].ts"
        con.duckdb.sql(fixes).create("fixes")
        for i in range(3):
            con.duckdb.sql(f"FROM fixes LIMIT 500 OFFSET {500 * i}").write_csv(str(db.with_name(f"{i}.csv")))


def median_ms(cursor: psycopg.Cursor, sql: str, values: list, runs: int = 500) -> float:
    seconds = [least_seconds(lambda v=value: cursor.execute(sql, v).fetchall(), 1) for value in values[:runs]]
    return 1000 * statistics.median(seconds)


def round_trips(connect, trips: list, trajs: list):
    with connect() as con:
        inline = psycopg.ClientCursor(con)  # as psycopg2 does: each query is new text
        yield "SELECT 1", median_ms(con.cursor(), "SELECT 1", [[]] * 500), "ms"
        yield "one prediction, trajectory as a parameter", median_ms(con.cursor(), ONE_GIVEN, trajs), "ms"
        yield "one prediction, trajectory in the text", median_ms(inline, ONE_GIVEN, trajs), "ms"
        yield "one prediction, row of a table by parameter", median_ms(con.cursor(), ONE_STORED, trips), "ms"
        yield "one prediction, row of a table in the text", median_ms(inline, ONE_STORED, trips), "ms"
        for name, binary in ("text", False), ("binary", True):
            count = con.execute(MANY).rowcount
            seconds = least_seconds(lambda b=binary: con.execute(MANY, binary=b).fetchall())
            yield f"{count:,} rows of predictions into Python, as {name}", count / seconds, "rows/s"


def beside_a_slow_query(connect, trajs: list):
    with connect() as slow, connect() as quick:

        def run_slow() -> None:
            with suppress(psycopg.errors.QueryCanceled):
                slow.execute(SLOW)

        thread = threading.Thread(target=run_slow)
        thread.start()
        time.sleep(0.5)
        yield "one prediction while a slow query uses every core", median_ms(quick.cursor(), ONE_GIVEN, trajs), "ms"
        assert thread.is_alive()
        slow.cancel_safe()
        thread.join()


def crowd(connect, server: psutil.Process, trips: list, seconds: float):
    """An error in any client ends the benchmark."""
    end = time.monotonic() + seconds

    def ask(_) -> int:
        asked = 0
        while time.monotonic() < end:
            with connect() as con:
                for trip in trips[asked % 400 :][:100]:
                    assert len(psycopg.ClientCursor(con).execute(ONE_STORED, trip).fetchall()) in (1, 3)
            asked += 100
        return asked

    with ThreadPoolExecutor(32) as pool:
        began, counts, memory = time.monotonic(), pool.map(ask, range(32)), []
        for _ in range(4):
            time.sleep(seconds / 4)
            memory.append(f"{server.memory_info().rss / 1e6:.0f}")
        yield f"32 clients for {seconds:.0f} s, no error", sum(counts) / (time.monotonic() - began), "queries/s"
    yield "the server's memory after each quarter of that", ", ".join(memory), "MB"


def loads(connect, db: Path):
    with connect() as con:
        for i, name in enumerate(["first", "second", "third"]):
            began, before = time.perf_counter(), con.execute("SELECT sum(len(traj)) FROM trips").fetchall()
            run_child(*STPME, "load", db, db.with_name(f"{i}.csv"))
            assert con.execute("SELECT sum(len(traj)) FROM trips").fetchall() > before
            yield f"stpme load of 500 fixes, until a client sees them: {name}", time.perf_counter() - began, "s"


@click.command(help=__doc__)
@click.option("--crowd-s", default=60.0, help="How long the 32 clients go on.")
def main(crowd_s: float) -> None:
    with TemporaryDirectory() as folder:
        make(db := Path(folder, "sf.duckdb"))
        command, environment = [*STPME, "serve", db, "--port", "0"], os.environ | {"STPME_PASSWORD": "benchmark"}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
            try:
                login = re.search("host=.*", server.stderr.readline())[0]

                def connect() -> psycopg.Connection:
                    return psycopg.connect(login, password="benchmark", autocommit=True)

                with connect() as con:
                    live = con.execute("SELECT trip_id, traj FROM live").fetchall()
                trips, trajs = [[trip] for trip, _ in live], [[json.dumps(traj)] for _, traj in live]
                rows = [*loads(connect, db), *round_trips(connect, trips, trajs), *beside_a_slow_query(connect, trajs)]
                rows += crowd(connect, psutil.Process(server.pid), trips, crowd_s)
            finally:
                server.terminate()
    print_table(["what", "measured", "unit"], rows)


if __name__ == "__main__":
    main()
