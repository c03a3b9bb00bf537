"""Time and memory as the fixes grow, with DuckDB held to 2 GB: `python benchmarks/scale.py [MILLIONS_OF_FIXES...]`.

The San Francisco trips are repeated a month apart with a few metres of jitter. Each step is a process of its own.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from measure import SHARED, STPME, print_table, run_child

FIXES_A_COPY = 3_229_803
COPY = """COPY (
    SELECT object_id, trip_id + 1000000 * $copy AS trip_id, fix.ts + to_hours(24 * 28 * $copy) AS ts,
           round(fix.lon + (hash(fix, $copy) % 100 - 50.0) / 1e6, 6) AS lon,
           round(fix.lat + (hash($copy, fix) % 100 - 50.0) / 1e6, 6) AS lat
    FROM (SELECT *, unnest(traj) AS fix FROM read_parquet($trips))
) TO $file"""
STEPS = {
    "load": "CALL load_trips('{folder}/*.parquet')",
    "train": "CALL train_model('trips')",
    "evaluate": "CALL evaluate_model('trips', holdout := 0.2)",
    "predict": "SELECT sum(p.lon) FROM trips, predict_destination(trip_prefix(traj, 0.5), object_id := object_id) p",
}


def measure(millions: float) -> list[list[object]]:
    copies, rows = max(round(millions * 1e6 / FIXES_A_COPY), 1), []
    with TemporaryDirectory() as folder:
        for copy in range(copies):
            files = {"trips": str(SHARED / "data/sf/train.parquet"), "file": f"{folder}/{copy}.parquet"}
            duckdb.execute(COPY, {"copy": copy, **files})
        db = Path(folder, "fleet.duckdb")
        for step, sql in STEPS.items():
            seconds, peak_gb = run_child(*STPME, "sql", db, f"SET memory_limit = '2GB'; {sql.format(folder=folder)}")
            rows.append([step, copies * FIXES_A_COPY, seconds, seconds / copies / FIXES_A_COPY * 1e6, peak_gb])
            print(rows[-1], file=sys.stderr)
    return rows


if __name__ == "__main__":
    results = [row for millions in sys.argv[1:] or ["10", "100"] for row in measure(float(millions))]
    print_table(
        ["step", "fixes", "s", "µs a fix", "peak GB"], sorted(results, key=lambda row: list(STEPS).index(row[0]))
    )
