"""San Francisco: training the road model, the talk's four variants on hidden fixes, and matching beside OSRM.

python benchmarks/road_snippets.py
"""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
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
POSITION = "metres(guess, truth)", "metres(guess, truth) <= guess.radius_m"
TIME = "abs(epoch(guess.ts) - epoch(truth.ts))", "truth.ts BETWEEN guess.earliest AND guess.latest"
QUESTIONS = {
    "past position, m": ("position_at(others, hidden.ts", "hidden", *POSITION),
    "past time, s": ("time_at(others, hidden.lon, hidden.lat", "hidden", *TIME),
    "next position, m": ("position_at(head, hidden.ts", "hidden", *POSITION),
    "next time, s": ("time_at(head, hidden.lon, hidden.lat", "hidden", *TIME),
    "whole trip, s": ("time_at(head[:1], goal.lon, goal.lat", "goal", *TIME),
}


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
    errors = [[name, *(f"{figures[0]:.1f}" for figures in result)] for name, result in results.items()]
    _, *others = zip(*results["full"], strict=True)
    names = ["full: within bounds", "full: answered", "full: µs a query"]
    print_table(["mean error", *QUESTIONS], errors + [[name, *row] for name, row in zip(names, others, strict=True)])
    print_table(["", "measured"], speeds)


if __name__ == "__main__":
    main()
