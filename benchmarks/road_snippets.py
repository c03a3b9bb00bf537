"""San Francisco: training the road model, its four variants on hidden fixes, and OSRM and LightGBM beside it.

python benchmarks/road_snippets.py
"""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import lightgbm
import numpy as np
from measure import SHARED, STPME, least_seconds, print_table, run_child
from road_peers import OSRM_RADIUS_M, Osrm, installed, osrm_match, osrm_request, prepare_osrm

import stpme_db
from stpme_db.udfs.roads.model import VARIANTS

DATA = SHARED / "data"
ROADS = DATA / "roads/san_francisco.osm.pbf"

SETUP = """
CREATE TEMP MACRO metres(a, b) AS 12742000 * asin(sqrt(sin(radians(b.lat - a.lat) / 2) ** 2
    + cos(radians(a.lat)) * cos(radians(b.lat)) * sin(radians(b.lon - a.lon) / 2) ** 2));
CREATE TEMP TABLE queries AS
SELECT traj[h] AS hidden, traj[:h - 1] AS head, traj[:h - 1] || traj[h + 1:] AS others, traj[-1] AS goal
FROM (SELECT traj, len(traj) // 2 + 1 AS h FROM test);
SET threads = 1"""
# Every 300 s, each test trip then on the board. It stays there for a minute, the usual interval, after its last fix.
BOARD = """
CREATE TEMP TABLE board AS
SELECT [fix FOR fix IN traj IF epoch(fix.ts) <= tick] AS head, traj[-1] AS goal, traj[len(head) + 1:] AS ahead
FROM read_parquet(?),
    unnest(range(ceil(epoch(traj[1].ts) / 300)::BIGINT * 300, epoch(traj[-1].ts)::BIGINT + 60, 300)) AS ticks(tick)"""
POSITION = "metres(guess, truth)", "metres(guess, truth) <= guess.radius_m"
TIME = "abs(epoch(guess.ts) - epoch(truth.ts))", "truth.ts BETWEEN guess.earliest AND guess.latest"
QUESTIONS = {
    "past position, m": ("position_at(others, hidden.ts", "hidden", *POSITION),
    "past time, s": ("time_at(others, hidden.lon, hidden.lat", "hidden", *TIME),
    "next position, m": ("position_at(head, hidden.ts", "hidden", *POSITION),
    "next time, s": ("time_at(head, hidden.lon, hidden.lat", "hidden", *TIME),
    "whole trip, s": ("time_at(head[:1], goal.lon, goal.lat", "goal", *TIME),
}
BY_THE_CLOCK = {
    "end's time": ("time_at(head, truth.lon, truth.lat", "goal", "true", TIME[1]),
    "… of trips that go on": ("time_at(head, truth.lon, truth.lat", "goal", "len(ahead) > 0", TIME[1]),
    "next fix's time": ("time_at(head, truth.lon, truth.lat", "ahead[1]", "true", TIME[1]),
    **{f"position {n} on": ("position_at(head, truth.ts", f"ahead[{n}]", "true", POSITION[1]) for n in (1, 5, 10)},
}
ENDS = """SELECT epoch(b.ts - a.ts) AS seconds, a.lon, a.lat, b.lon AS to_lon, b.lat AS to_lat,
    to_lon - a.lon AS east, to_lat - a.lat AS north, metres(a, b) AS m,
    hour(began) + minute(began) / 60 AS h, dayofweek(began) AS d
FROM (SELECT traj[1] AS a, traj[-1] AS b, timezone('America/Los_Angeles', traj[1].ts) AS began FROM {})"""


def ask(con: duckdb.DuckDBPyConnection, options: str) -> list[tuple[float, ...]]:
    """For each question: the mean error, the share within bounds, the share answered, and µs a query."""
    figures = []
    for call, truth, error, holds in QUESTIONS.values():
        began = time.perf_counter()
        con.execute(
            f"CREATE OR REPLACE TEMP TABLE answers AS SELECT {call}, {options}) guess, {truth} truth FROM queries"
        )
        us = (time.perf_counter() - began) * 1e6
        sql = f"SELECT avg({error}), avg(({holds})::INT), count({error}) / count(*), {us} / count(*) FROM answers"
        figures += con.execute(sql).fetchall()
    return figures


def held_by_the_clock(con: duckdb.DuckDBPyConnection, model: str) -> list[float]:
    """For each question, the share of the answers whose radius or bounds hold the truth."""
    shares = []
    for call, truth, condition, holds in BY_THE_CLOCK.values():
        asked = f"SELECT head, {truth} AS truth FROM board WHERE truth IS NOT NULL AND {condition}"
        sql = f"SELECT avg(({holds})::INT) FROM (SELECT {call}, model := ?) AS guess, truth FROM ({asked}))"
        shares += con.execute(sql, [model]).fetchone()
    return shares


def matching_rates(con: duckdb.DuckDBPyConnection, folder: Path) -> list[list[object]]:
    trips = con.table("test").to_arrow_table()["traj"].to_pylist()
    sql = "CREATE OR REPLACE TEMP TABLE matched AS SELECT m.* FROM test, match_route(traj) m"
    rates = [["match_route, fixes/s", sum(map(len, trips)) / least_seconds(lambda: con.execute(sql).fetchall())]]
    if installed(Osrm):
        engine = prepare_osrm(Path(shutil.copy(ROADS, folder)))
        requests = [osrm_request(trip, 2 * OSRM_RADIUS_M) for trip in trips[:500]]
        seconds = least_seconds(lambda: [osrm_match(engine, request) for request in requests], runs=1)
        rates.append(["OSRM, fixes/s", sum(map(len, trips[:500])) / seconds])
    return rates


def boosted_error_s(con: duckdb.DuckDBPyConnection, trips: str) -> float:
    """LightGBM's mean error on whole trips, from their two ends and the time of the week."""
    known, asked = (np.column_stack(list(con.sql(ENDS.format(t)).fetchnumpy().values())) for t in (trips, "test"))
    settings = {"objective": "l1", "num_leaves": 255, "verbose": -1, "num_threads": 1}
    trees = lightgbm.train(settings, lightgbm.Dataset(known[:, 1:], known[:, 0]), 300)
    return abs(trees.predict(asked[:, 1:]) - asked[:, 0]).mean()


def main() -> None:
    with TemporaryDirectory() as folder:
        db = Path(folder, "sf.duckdb")
        with stpme_db.connect(db) as con:
            con.duckdb.read_parquet(str(DATA / "sf/train.parquet")).create("trips")
            chosen = con.duckdb.read_parquet(str(DATA / "sf/road_trip_ids.parquet"))
            con.duckdb.read_parquet(str(DATA / "sf/test.parquet")).join(chosen, "trip_id", "semi").create("test")
            for model in ("default", "untrained"):
                stpme_db.load_roads(con, ROADS, model=model)
            con.execute("CREATE VIEW few AS FROM trips LIMIT 500")
            stpme_db.train_road_model(con, "few")  # compiles
        seconds, gb = run_child(*STPME, "roads", "train", db)
        with stpme_db.connect(db) as con:
            con.execute(SETUP)
            speeds = [["training, s", seconds], ["training, GB", gb], *matching_rates(con.duckdb, Path(folder))]
            results = {variant: ask(con.duckdb, f"variant := '{variant}'") for variant in VARIANTS[::-1]}
            results["before training"] = ask(con.duckdb, "model := 'untrained'")
            con.execute(BOARD, [str(DATA / "sf/test.parquet")])
            live = [[model, *held_by_the_clock(con.duckdb, model)] for model in ("default", "untrained")]
            boosted = [
                ["LightGBM's whole trip, s", boosted_error_s(con.duckdb, "trips")],
                ["… trained on trips of 6 fixes or more", boosted_error_s(con.duckdb, "trips WHERE len(traj) >= 6")],
            ]
    errors = [[name, *(f"{figures[0]:.1f}" for figures in result)] for name, result in results.items()]
    _, *others = zip(*results["full"], strict=True)
    names = ["full: within bounds", "full: answered", "full: µs a query"]
    shares = [[name, *row] for name, row in zip(names, others, strict=True)]
    shares.append(["before training: within bounds", *(figures[1] for figures in results["before training"])])
    print_table(["mean error", *QUESTIONS], errors + shares)
    print_table(["within bounds, by the clock", *BY_THE_CLOCK], live)
    print_table(["", "measured"], speeds + boosted)


if __name__ == "__main__":
    main()
