"""The paper's four methods on three fleets, asked by the clock: `python benchmarks/paper_rivals.py [METHOD...]`."""

import sys

from measure import SHARED, print_table

import stpme_db

FLEETS = {"taxis": "sf", "buses": "fleets/buses", "harbour": "fleets/harbour"}
EVERY_S = 300
FIGURES = {
    "coverage": "answered",
    "mean_miss_km": "mean miss, km",
    "hit_at_1": "hit@1",
    "time_error_s": "time error, s",
    "too_early": "too early",
    "within_radius": "within radius",
    "within_times": "within times",
    "ranked_within_times": "the same, ranked",
    "calibration_error": "calibration error",
    "arrived_brier": "Brier of arrived",
    "predict_us": "predict, µs",
    "estimate_us": "estimate, µs",
}


def measure(con: stpme_db.Connection, method: str) -> list[float]:
    stpme_db.train_model(con, "few", method=method)  # compiles
    trained = stpme_db.train_model(con, method=method)
    overall = stpme_db.evaluate_model(con, "test", every_s=EVERY_S)[-1]
    return [*(overall[name] for name in FIGURES), trained["seconds"]]


def main() -> None:
    rows, methods = [], sys.argv[1:] or ("stpme", "markov2", "subsyn", "matching")
    for fleet, folder in FLEETS.items():
        with stpme_db.connect(":memory:") as con:
            con.execute("SET enable_progress_bar = false")
            con.execute("CREATE TABLE trips AS FROM read_parquet(?)", [str(SHARED / "data" / folder / "train.parquet")])
            con.execute("CREATE TABLE test AS FROM read_parquet(?)", [str(SHARED / "data" / folder / "test.parquet")])
            con.execute("CREATE TABLE few AS FROM trips LIMIT 1000")
            rows += [[fleet, method, *measure(con, method)] for method in methods]
    print_table(["fleet", "method", *FIGURES.values(), "training, s"], rows)


if __name__ == "__main__":
    main()
