"""How a query's cost and the model's size grow with the trips of a fleet that repeats itself, beside a k-d tree.

The buses' trips are repeated on later weeks, each time a little shifted in time, pace and place. The queries are those
of the test day in the last week. The k-d tree is evaluate_model's, which holds up to about a million moments.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from live_board import EVERY_S, FLEETS, SEARCHED, TIMED, ask_by_the_clock, nearest_neighbours, query_us, search_us
from measure import print_table

import stpme_db

TABLES = """
    SET TimeZone = 'America/Chicago';  -- so that a week later is the same time on the timetable
    CREATE MACRO jitter(key) AS hash(key) % 2001 / 1000 - 1;
    CREATE MACRO repeated(trip_id, traj, week) AS [
        {
            ts: traj[1].ts + to_weeks(week::INTEGER) + to_seconds(60 * jitter((trip_id, week, 'start')))
                + to_seconds(epoch(fix.ts - traj[1].ts) * (1 + 0.05 * jitter((trip_id, week, 'pace')))),
            lon: fix.lon + 0.0003 * jitter((fix, week, 'lon')),
            lat: fix.lat + 0.0003 * jitter((fix, week, 'lat'))
        }
        FOR fix IN traj
    ];
    CREATE TABLE trips AS
    SELECT row_number() OVER (ORDER BY week, trip_id) AS trip_id, object_id, repeated(t.trip_id, traj, week) AS traj
    FROM read_parquet(getvariable('train')) AS t, range(getvariable('weeks')) AS weeks (week);
    CREATE TABLE later AS
    SELECT trip_id, object_id, repeated(trip_id, traj, getvariable('weeks') - 1) AS traj
    FROM read_parquet(getvariable('test'))"""
MODEL_TABLES = "SELECT table_name FROM duckdb_tables() WHERE starts_with(table_name, 'stpme_') ORDER BY ALL"
RECORDS = "stpme_sequences"  # a row for each trip, for updating and forgetting; predicting does not hold it in memory
COLUMNS = [
    *("weeks", "trips", "training, s", "stored, MB", f"without {RECORDS}", *TIMED),
    *("moments in the tree", f"search for {SEARCHED}, µs", "estimate / search", "mean miss, km", "neighbours' miss"),
]


def stored_mb(con: duckdb.DuckDBPyConnection, tables: list[str]) -> float:
    """The size of a database that holds only these tables."""
    with TemporaryDirectory() as folder:
        con.execute(f"ATTACH '{Path(folder, 'copy.duckdb')}' AS measured (BLOCK_SIZE 16384)")
        for table in tables:
            con.execute(f"CREATE TABLE measured.{table} AS FROM {table}")
        con.execute("DETACH measured")
        return Path(folder, "copy.duckdb").stat().st_size / 1e6


def measure(weeks: int) -> list[object]:
    with duckdb.connect() as con:
        stpme_db.register(con)
        con.execute("SET enable_progress_bar = false")
        files = {name: str(FLEETS["buses"] / f"{name}.parquet") for name in ("train", "test")}
        for name, value in (files | {"weeks": weeks}).items():
            con.execute(f"SET VARIABLE {name} = ?", [value])
        con.execute(TABLES)
        stpme_db.train_model(con, con.sql("FROM trips LIMIT 5000").to_arrow_table())  # compiles
        trained = stpme_db.train_model(con)
        tables = [name for (name,) in con.execute(MODEL_TABLES).fetchall()]
        sizes_mb = [stored_mb(con, tables), stored_mb(con, [table for table in tables if table != RECORDS])]
        ask_by_the_clock(con)
        ours_us, (rival, asked) = query_us(con), nearest_neighbours(con)
        tree_us = search_us(rival, asked.keys)
        overall = stpme_db.evaluate_model(con, "later", every_s=EVERY_S)[-1]
    return [
        *(weeks, trained["trips"], trained["seconds"], *sizes_mb, *ours_us.values()),
        *(len(rival.neighbours.past.keys), tree_us, ours_us["estimate, µs"] / tree_us),
        *(overall["mean_miss_km"], overall["neighbours_mean_miss_km"]),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weeks", nargs="*", type=int, default=[1, 4, 16, 64], help="how many times to repeat the trips")
    results = [measure(weeks) for weeks in parser.parse_args().weeks]
    rows = [[name, *figures] for name, *figures in zip(COLUMNS, *results, strict=True)]
    print_table(list(map(str, rows[0])), rows[1:])
