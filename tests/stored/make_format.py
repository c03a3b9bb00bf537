"""Make the folder format_<n> for the installed stpme_db: a small database from generated data, with its answers.

Run it once for each format, with the release that first writes that format:

    python tests/stored/make_format.py

A folder that exists is never made again, since it stands for the files that users have.
"""

import contextlib
import json
import lzma
import shutil
import tarfile
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from stored_answers import METHODS, columns_of, contents, questions

import stpme_db
from stpme_db.demo.city import City
from stpme_db.destinations.methods.stpme_plus import learning
from stpme_db.engine.formats import FORMAT_VERSION
from stpme_db.udfs.geo import METRES_PER_DEGREE

OBJECTS = 40
CONTEXT_ROWS = 512  # a model records this number; with the usual 4,096 or more, its weights would take megabytes
FIXES = "SELECT * EXCLUDE (traj), unnest(traj, recursive := true) FROM"
ROUNDED = "* REPLACE (round(lon, 5) AS lon, round(lat, 5) AS lat)"
BAD_ROWS = """9001,taxi 1,yesterday,5.6,52.5
9001,taxi 1,2026-06-02 10:00:00+00,5.6,95
9002,taxi 2,2026-06-02 10:00:00+00,0,0
"""
LOADS = {
    "trips": "'logs/taxis.csv'",  # with trip ids
    "ferries": "'logs/ferries.csv'",
    "cabs": "'logs/cabs.csv'",
    "vans": "'logs/vans.csv', timezone := 'Europe/Amsterdam'",  # cut at stops, with times that give no zone
    "lines": "'logs/lines.csv', interval_s := 60",  # a trip in each row and no trip id, as is the next
    "tracks": "'logs/tracks.parquet'",
}


def ferries(count, seed):
    """Boats that each go to and fro among three of some stops, so that knowing the boat helps."""
    layout, random = np.random.default_rng(0), np.random.default_rng(seed)
    places, own = layout.uniform(0, 9000, (14, 2)), np.argsort(layout.random((OBJECTS, 14)))[:, :3]
    who, turn = np.arange(count) % OBJECTS, random.integers(3, size=count)
    return straight_trips("boat", places[own[who, turn]], places[own[who, (turn + 1) % 3]], seed)


def cabs(count, seed):
    """Taxis whose fares end anywhere. On these, stpme_plus gives its destination network no weight in the estimate."""
    random = np.random.default_rng(seed)
    starts = random.uniform(0, 20_000, (count, 2))
    return straight_trips("cab", starts, starts + random.normal(0, 1500, (count, 2)), seed)


def straight_trips(name, starts, ends, seed):
    """Eight fixes for each trip, near Bergen. The objects take the trips in turn."""
    random, count, done = np.random.default_rng(seed), len(starts), np.linspace(0, 1, 8)
    metres = starts[:, None] + done[:, None] * (ends - starts)[:, None] + random.normal(0, 5, (count, len(done), 2))
    seconds = 60 + np.linalg.norm(ends - starts, axis=1) / 5 * random.lognormal(0, 0.08, count)
    ts = 1.78e9 + (seed + np.arange(count)[:, None] / count) * 1e6 + done * seconds[:, None]
    lon, lat = ([5.0, 60.0] + metres.reshape(-1, 2) / METRES_PER_DEGREE * [2, 1]).T.copy()
    trip_id = np.repeat(np.arange(count), len(done))
    object_id = np.strings.add(f"{name} ", (trip_id % OBJECTS).astype(str))
    ts = pa.array(ts.ravel().astype(np.int64), pa.timestamp("s", "UTC"))
    return pa.table({"trip_id": trip_id, "object_id": object_id, "ts": ts, "lon": lon, "lat": lat})


def write_logs():
    Path("logs").mkdir()
    con = duckdb.connect()
    con.register("taxis", City().trips(300, every_s=60))
    con.register("others", City().trips(24, every_s=60, seed=2))
    con.register("ferries", ferries(400, 0))
    con.register("cabs", cabs(300, 0))
    con.execute(f"""
        SET TimeZone = 'UTC';
        COPY (SELECT {ROUNDED} FROM ({FIXES} taxis)) TO 'logs/taxis.csv';
        COPY (SELECT {ROUNDED} FROM ferries) TO 'logs/ferries.csv';
        COPY (SELECT {ROUNDED} FROM cabs) TO 'logs/cabs.csv';
        COPY (
            SELECT 'van ' || trip_id % 2 AS object_id, ts::TIMESTAMP AS ts, round(lon, 5) AS lon, round(lat, 5) AS lat
            FROM ({FIXES} (
                SELECT trip_id,
                    traj || [struct_update(traj[-1], ts := traj[-1].ts + to_minutes(m)) FOR m IN range(1, 9)] AS traj
                FROM others
            ))
        ) TO 'logs/vans.csv';
        COPY (
            SELECT object_id, traj[1].ts AS ts,
                'LINESTRING (' || array_to_string([printf('%.5f %.5f', f.lon, f.lat) FOR f IN traj], ', ') || ')'
                    AS geometry
            FROM others
        ) TO 'logs/lines.csv';
        COPY (SELECT object_id, traj FROM others) TO 'logs/tracks.parquet';
    """)
    with Path("logs/taxis.csv").open("a") as log:
        log.write(BAD_ROWS)


def load(database):
    with stpme_db.connect(database) as con:
        for table, arguments in LOADS.items():
            print(table, con.execute(f"CALL load_trips({arguments}, table_name := '{table}')").fetchall())


def train(con):
    learning.rows_for = lambda trips: CONTEXT_ROWS
    con.register("new_taxis", City().trips(40, every_s=60, seed=1))
    con.register("new_ferries", ferries(40, 1))
    con.register("new_cabs", cabs(40, 1))
    con.register("streets", City().streets())
    con.execute("""
        CREATE TABLE later_trips AS
        SELECT 'taxis' AS fleet, object_id, traj FROM new_taxis
        UNION ALL
        SELECT 'ferries', object_id, trajectory(ts, lon, lat) FROM new_ferries GROUP BY trip_id, object_id
        UNION ALL
        SELECT 'cabs', object_id, trajectory(ts, lon, lat) FROM new_cabs GROUP BY trip_id, object_id;
        CREATE VIEW later_taxis AS FROM later_trips WHERE fleet = 'taxis';
        CREATE TABLE asked AS
        SELECT number, fleet, object_id, whole[:seen] AS traj, whole[seen + 1] AS next, whole[-1] AS last
        FROM (
            SELECT *, traj AS whole, row_number() OVER (ORDER BY traj[1].ts) AS number,
                1 + number % (len(traj) - 1) AS seen
            FROM later_trips
        );
        CALL train_model('trips');
        CALL train_model('ferries', model := 'ferries');
        CALL train_model('cabs', model := 'cabs');
        CALL load_roads('streets');
        CALL train_road_model('trips');
        CALL evaluate_model('later_taxis');
    """)
    for method in METHODS:
        con.execute("CALL train_model('trips', model := $1, method := $1)", [method]).fetchall()
    print(*con.sql("SELECT model, options -> '$.stpme_plus.calibration' FROM stpme_models").fetchall(), sep="\n")


def main():
    folder = Path(__file__).resolve().parent / f"format_{FORMAT_VERSION}"
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_logs()
        load("trips_only.duckdb")
        shutil.copy("trips_only.duckdb", "fleet.duckdb")
        with stpme_db.connect("fleet.duckdb") as con:
            train(con.duckdb)
        with stpme_db.connect("fleet.duckdb", read_only=True) as con:
            answers = {
                name: {"query": sql, "columns": columns_of(con.duckdb, sql)} for name, sql in questions().items()
            }
            record = {"loads": LOADS, "answers": answers, "tables": contents(con.duckdb)}
        (folder / "record.json.xz").write_bytes(lzma.compress(json.dumps(record, indent=1).encode()))
        with tarfile.open(folder / "files.tar.xz", "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
            for name in ("logs", "trips_only.duckdb", "fleet.duckdb"):
                archive.add(name)


if __name__ == "__main__":
    main()
