"""Every feature through every interface: `python benchmarks/interfaces.py`. About six minutes.

The trips are generated, in a city and with seeds that nothing was tuned on. Short trips have a fix a minute; long ones
have a fix a second for an hour. `--quick` takes a slice of the million trips, and leaves out the first runs.
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pyarrow as pa
from measure import STPME, least_seconds, print_table, run_child

import stpme_db
from stpme_db.demo.city import City

QUICK = "--quick" in sys.argv
CITY = City(-58.4, -34.6, "America/Argentina/Buenos_Aires")
TRIPS = {"one": 1, "thousand": 1000, "million": 1_000_000, "slice": 20_000, "long": 1000, "one_long": 1}
LIVE = """
CREATE TABLE thousand AS SELECT trip_id, object_id, trip_prefix(traj, 0.5) AS traj FROM short_trips LIMIT 1000;
CREATE TABLE one AS FROM thousand LIMIT 1;
CREATE TABLE million AS
SELECT trip_id * 50 + i AS trip_id, object_id, trip_prefix(traj, (i + 1) / 51) AS traj
FROM short_trips, range(50) AS r (i);
CREATE TABLE slice AS FROM million ORDER BY hash(trip_id) LIMIT 20000;
CREATE TABLE long AS
SELECT trip_id, object_id, [struct_update(fix, ts := traj[1].ts + to_seconds(i)) FOR fix, i IN traj[:3600]] AS traj
FROM dense_trips WHERE len(traj) > 3600 LIMIT 1000;
CREATE TABLE one_long AS FROM long LIMIT 1;
CREATE TABLE fixes AS SELECT trip_id, object_id, unnest(traj, recursive := true) FROM trips;
CREATE TABLE fleet AS SELECT DISTINCT object_id, hash(object_id) % 5 AS depot FROM trips"""
RANKED = "FROM {0}, predict_destination(traj, k := 3, object_id := object_id) p"
FEATURES = {
    "predict_destination, k = 1": f"SELECT p.* {RANKED.replace('k := 3', 'k := 1')}",
    "predict_destination, k = 3": f"SELECT p.* {RANKED}",
    "… WHERE rank = 1": f"SELECT p.* {RANKED} WHERE rank = 1",
    "… joined to a table": f"SELECT depot, p.* {RANKED} JOIN fleet ON fleet.object_id = {{0}}.object_id",
    "… GROUP BY cell_id": f"SELECT cell_id, sum(probability) AS lon {RANKED} GROUP BY cell_id",
    "… through a view": "SELECT * FROM ranked_{0}",
    "predict_destination_batch": "SELECT * FROM predict_destination_batch('{0}', k := 3)",
    "estimate_arrival": "SELECT (estimate_arrival(traj, object_id := object_id)).lon AS lon FROM {0}",
    "… filtered on its radius": "SELECT a.lon FROM (SELECT estimate_arrival(traj) a FROM {0}) WHERE a.radius_m < 2000",
    "predict_next_cell": "SELECT p.* FROM {0}, predict_next_cell(traj, k := 3) p",
    "lz_entropy(cell_sequence)": "SELECT lz_entropy(cell_sequence(traj)) AS lon FROM {0}",
    "trajectory_length_m(trip_prefix)": "SELECT trajectory_length_m(trip_prefix(traj, 0.5)) AS lon FROM {0}",
    "match_route": "SELECT edge_id AS lon FROM {0}, match_route(traj)",
    "predict_route": "SELECT edge_id AS lon FROM {0}, predict_route(traj)",
    "position_at": "SELECT (position_at(traj, traj[-1].ts + INTERVAL '1 minute')).lon AS lon FROM {0}",
    "time_at": "SELECT (time_at(traj, -58.4, -34.6)).ts::VARCHAR AS lon FROM {0}",
}
ON_ROADS = list(FEATURES)[-4:]  # these are timed on a slice of the million, as all would take a minute a cell
JOB_TRIPS = (100, 1000, 50_000)
Figures = dict[str, dict[str, float]]


def make_database(db: Path) -> None:
    with stpme_db.connect(db) as con:
        con.duckdb.from_arrow(CITY.trips(50_000, every_s=60, seed=101)).create("trips")
        con.register("short_trips", CITY.trips(20_000, every_s=60, seed=102))
        con.register("dense_trips", CITY.trips(2000, every_s=0.15, seed=103))
        con.execute(LIVE)
        for table in TRIPS:
            con.execute(f"CREATE VIEW ranked_{table} AS SELECT trip_id, p.* {RANKED.format(table)}")
        stpme_db.train_model(con)
        stpme_db.load_roads(con, CITY.streets())
        stpme_db.train_road_model(con, max_fixes=100_000)


def time_all(
    figures: Figures, column: str, table: str, unit: float, run: Callable[[str], object], runs: int = 3
) -> None:
    """Add a column: each feature's time for one trip of the table, in that unit of seconds."""
    for feature, sql in FEATURES.items():
        timed = "slice" if table == "million" and (QUICK or feature in ON_ROADS) else table
        figures[feature][column] = least_seconds(partial(run, sql.format(timed)), runs) / TRIPS[timed] / unit


def in_process(db: Path) -> tuple[Figures, Figures]:
    inside: Figures = {feature: {} for feature in FEATURES}
    interfaces: Figures = {feature: {} for feature in FEATURES}
    with stpme_db.connect(db) as con:

        def aggregated(sql: str) -> object:
            return con.execute(f"SELECT max(lon) FROM ({sql})").fetchall()

        def fetched(sql: str) -> object:
            return con.execute(sql).fetchall()

        for column, table, threads in [
            ("1,000 trips, µs a trip", "thousand", 1),
            ("a million", "million", 1),
            ("a million, two threads", "million", 2),
            ("1,000 long trips", "long", 1),
            ("long, two threads", "long", 2),
        ]:
            con.execute(f"SET threads = {threads}")
            time_all(inside, column, table, 1e-6, aggregated, 2)
        con.execute("SET threads = 2")
        time_all(interfaces, "DB-API, one trip, ms", "one", 1e-3, fetched, 20)
        time_all(interfaces, "one long trip, ms", "one_long", 1e-3, fetched, 5)
        time_all(interfaces, "1,000, µs a trip", "thousand", 1e-6, fetched)
        time_all(interfaces, "a million to Arrow", "million", 1e-6, lambda sql: con.execute(sql).to_arrow_table(), 1)
        model, trips = con.model(), fetched("SELECT traj, object_id FROM thousand")
        ((long, taxi),) = fetched("SELECT traj, object_id FROM one_long")
        for feature, ask in {
            "predict_destination, k = 1": lambda traj, taxi: model.predict_destination(traj, 1, taxi),
            "predict_destination, k = 3": lambda traj, taxi: model.predict_destination(traj, 3, taxi),
            "estimate_arrival": model.estimate_arrival,
            "predict_next_cell": lambda traj, _: model.predict_next_cell(traj, 3),
        }.items():
            interfaces[feature]["direct call, µs"] = 1e3 * least_seconds(lambda ask=ask: [ask(*trip) for trip in trips])
            interfaces[feature]["long, as Arrow"] = 1e6 * least_seconds(
                partial(ask, pa.Table.from_pylist(long), taxi), 20
            )
    return inside, interfaces


@contextmanager
def served(db: Path) -> Iterator[psycopg.Connection]:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command, password = [*STPME, "serve", db, "--port", str(port)], {"STPME_PASSWORD": "benchmark"}
    with subprocess.Popen(
        command, env=os.environ | password, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            for _ in range(300):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            with psycopg.connect(
                host="127.0.0.1", port=port, user="stpme", password="benchmark", autocommit=True
            ) as con:
                yield con
        finally:
            server.terminate()


def from_outside(db: Path) -> Figures:
    figures: Figures = {feature: {} for feature in FEATURES}
    with served(db) as con:
        time_all(figures, "server, one trip, ms", "one", 1e-3, lambda sql: con.execute(sql).fetchall(), 20)
        time_all(figures, "one long trip, ms", "one_long", 1e-3, lambda sql: con.execute(sql).fetchall(), 5)
        time_all(figures, "1,000, µs a trip", "thousand", 1e-6, lambda sql: con.execute(sql).fetchall())
        time_all(figures, "a million", "million", 1e-6, lambda sql: con.execute(sql).pgresult, 1)

    def command(sql: str) -> object:
        return run_child(*STPME, "sql", db, sql, "-o", db.with_name("rows.parquet"))

    time_all(figures, "command, one trip, s", "one", 1, command, 1)
    if not QUICK:
        time_all(figures, "a million to Parquet, s", "million", 1e-6, command, 1)
        for feature in ON_ROADS:
            del figures[feature]["a million to Parquet, s"]  # a slice's time is mostly the start of the process
    return figures


def jobs(db: Path) -> list[list[object]]:
    """Each CALL, in a process that has run it before, on the first so many trips."""
    calls = {
        "load_trips": "DROP TABLE IF EXISTS loaded; CALL load_trips('some_fixes', table_name := 'loaded')",
        "trips_under_way": "FROM trips_under_way('some_fixes')",
        "train_model": "CALL train_model('some_trips', model := 'timed')",
        "evaluate_model": "CALL evaluate_model('some_trips')",
        "model_report": "CALL model_report('some_trips', model := 'timed')",
        "train_road_model": "CALL train_road_model('some_trips')",
    }
    rows: list[list[object]] = [[name] for name in calls]
    with stpme_db.connect(db) as con:
        for trips in JOB_TRIPS:
            for table in ("trips", "fixes"):
                con.execute(f"CREATE OR REPLACE TABLE some_{table} AS FROM {table} WHERE trip_id <= {trips}")
            for row, sql in zip(rows, calls.values(), strict=True):
                row.append(least_seconds(lambda sql=sql: con.execute(sql).fetchall(), 2))
    return rows


def first_runs(db: Path) -> list[list[object]]:
    """Each command with nothing compiled yet, and again."""
    folder, rows = db.parent, []
    run_child(*STPME, "sql", db, "FROM fixes", "-o", folder / "log.csv")
    for name, arguments in {
        "load, 50,000 trips": ["load", folder / "new.duckdb", folder / "log.csv"],
        "train": ["train", db],
        "evaluate": ["evaluate", db],
        "predict, the same file": ["predict", db, folder / "log.csv"],
        "sql, one prediction": ["sql", db, FEATURES["predict_destination, k = 3"].format("one")],
        "sql, one route": ["sql", db, FEATURES["match_route"].format("one")],
        "report": ["report", db, "-o", folder / "report.html"],
        "demo": ["demo", "-o", folder / "demo.html"],
    }.items():
        shutil.rmtree(folder / "cache", ignore_errors=True)
        rows.append([name])
        for _ in range(2):
            (folder / "new.duckdb").unlink(missing_ok=True)
            rows[-1].append(run_child("env", f"NUMBA_CACHE_DIR={folder / 'cache'}", *STPME, *arguments)[0])
    return rows


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        make_database(file := Path(scratch, "city.duckdb"))
        for figures in (*in_process(file), from_outside(file)):
            columns = list(next(iter(figures.values())))
            print_table(
                ["", *columns], [[name, *(row.get(column, "") for column in columns)] for name, row in figures.items()]
            )
        if not QUICK:
            print_table(["stpme …", "first run, s", "later, s"], first_runs(file))
        print_table(["CALL, s", *(f"{trips:,} trips" for trips in JOB_TRIPS)], jobs(file))
