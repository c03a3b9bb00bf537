"""The paper's four methods on the San Francisco trips: `python benchmarks/paper_rivals.py [METHOD...]`."""

import sys
import time

from measure import SHARED, print_table

import stpme_db

FIGURES = [
    "coverage",
    "mean_miss_km",
    "hit_at_1",
    "hit_at_k",
    "cell_accuracy",
    "time_error_s",
    "calibration_error",
    "within_radius",
    "predict_us",
    "estimate_us",
]


def measure(con: stpme_db.Connection, method: str) -> dict[str, float]:
    stpme_db.evaluate_model(con, "few", method=method)  # compiles
    trained = stpme_db.train_model(con, method=method)
    began = time.perf_counter()
    con.execute("SELECT estimate_arrival(traj) FROM (FROM test LIMIT 1)").fetchall()
    reading_s = time.perf_counter() - began
    overall = stpme_db.evaluate_model(con, "test", protocol="shares")[-1]
    return {name: overall[name] for name in FIGURES} | {"training, s": trained["seconds"], "first query, s": reading_s}


def main() -> None:
    con = stpme_db.connect(":memory:")
    con.execute("SET enable_progress_bar = false")
    con.execute("CREATE TABLE trips AS FROM read_parquet(?)", [str(SHARED / "data/sf/train.parquet")])
    con.execute("CREATE TABLE test AS FROM read_parquet(?)", [str(SHARED / "data/sf/test.parquet")])
    con.execute("CREATE TABLE few AS FROM trips LIMIT 1000")
    results = {method: measure(con, method) for method in sys.argv[1:] or ("stpme", "markov2", "subsyn", "matching")}
    names = next(iter(results.values()))
    print_table(["", *results], [[name, *(figures[name] for figures in results.values())] for name in names])


if __name__ == "__main__":
    main()
