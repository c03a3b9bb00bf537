"""stpme_plus on a live board, beside what a user could write: LightGBM, nearest neighbours, and the last fix.

Each learns from a fleet's earlier trips, and is asked every 300 s about the later trips then under way. The peers use
one core, and their times leave out reading the trips and making features; ours are those of whole SQL queries.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import lightgbm
import numpy as np
from live_board import (
    EVERY_S,
    FLEETS,
    HIT_M,
    SEARCHED,
    ask_by_the_clock,
    nearest_neighbours,
    query_us,
    search_us,
    trajectories_of,
)
from measure import STPME, least_seconds, print_table, run_child

import stpme_db
from stpme_db.evaluation.neighbours import SIZES, Answers, Moments, Space
from stpme_db.evaluation.rivals import Rival
from stpme_db.udfs.by_the_clock import Polls
from stpme_db.udfs.clock import DAY, SECOND, Clock, clock_of, local_times
from stpme_db.udfs.trajectories import Trajectories

MOST_MOMENTS = 1_000_000
SEARCH = f"search for {SEARCHED}, µs"
ACCURACY = {  # evaluate_model's columns, with a label and a format
    "mean_miss_km": ("mean miss, km", ".3f"),
    "hit_at_1": ("hit@1", ".3f"),
    "time_error_s": ("time error, s", ".1f"),
    "within_radius": ("within_radius", ".3f"),
    "within_times": ("within_times", ".3f"),
    "too_early": ("too_early", ".3f"),
    "calibration_error": ("calibration error", ".3f"),
}
RATIOS = [  # our figure, over a peer's
    *((name, peer, name) for name in ("mean_miss_km", "time_error_s") for peer in ("LightGBM", "nearest neighbours")),
    ("training, s", "LightGBM", "training, s"),
    ("estimate, µs", "LightGBM", "estimate, µs"),
    *((name, "nearest neighbours", SEARCH) for name in ("estimate, µs", "k = 1, µs", "k = 5, µs")),
]


def timed(work: Callable[[], object]) -> tuple[object, float]:
    """The result, and the processor's seconds."""
    began = time.process_time()
    return work(), time.process_time() - began


def accuracy(answers: Answers, truth: Moments) -> dict[str, float]:
    return {
        "mean_miss_km": np.linalg.norm(answers.point - truth.ends, axis=1).mean() / 1000,
        "hit_at_1": (np.linalg.norm(answers.first_guess - truth.ends, axis=1) <= HIT_M).mean(),
        "time_error_s": np.abs(answers.left_s - truth.left_s).mean(),
        "too_early": (answers.left_s < truth.left_s).mean(),
    }


def product(con: duckdb.DuckDBPyConnection) -> dict[str, float]:
    stpme_db.train_model(con, con.sql("FROM trips LIMIT 5000").to_arrow_table())  # loads the kernels
    wall_s, processor_s = timed(lambda: least_seconds(lambda: stpme_db.train_model(con), 2))
    overall = stpme_db.evaluate_model(con, "later", holdout=0, every_s=EVERY_S)[-1]
    assert (overall["trained_on_trips"], overall["queries"]) == (0, len(con.table("live")))
    training = {"training, s": wall_s, "training, processor s": processor_s / 2}
    return {name: overall[name] for name in ACCURACY} | training | query_us(con)


def prepare(db: Path, folder: Path, size: float) -> float:
    """Store the tables `trips` and `later`, and return the peak GB of a process that trains on the first."""
    for table, name in [("trips", "train"), ("later", "test")]:
        sample = f"FROM '{folder / name}.parquet' WHERE hash(trip_id) % 1000 < {1000 * size}"
        run_child(*STPME, "sql", db, f"CREATE TABLE {table} AS {sample}")
    run_child(*STPME, "train", db)  # compiles, which takes memory of its own
    return run_child(*STPME, "train", db)[1]


def inputs_of(trips: Trajectories, fixes: np.ndarray, space: Space, clock: Clock) -> np.ndarray:
    """Position, origin, movement over one and three steps and since the origin, path length, time gone, hour, day."""
    first = trips.offsets[np.searchsorted(trips.offsets, fixes, "right") - 1]
    metres, local = space.metres(trips.lon, trips.lat), local_times(clock, trips.ts[fixes])
    path_m = np.append(0, np.cumsum(np.hypot(*np.diff(metres, axis=0).T)))
    moves = [metres[fixes] - metres[np.maximum(fixes - back, first)] for back in (1, 3, len(metres))]
    times = [(trips.ts[fixes] - trips.ts[first]) / SECOND, local % DAY / SECOND, (local // DAY + 3) % 7]
    return np.column_stack([metres[fixes], metres[first], *moves, path_m[fixes] - path_m[first], *times])


def drawn_by_the_clock(trips: Trajectories, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For so many moments on a live board: the newest fix, and the last fix of its trip."""
    first, last = trips.offsets[:-1], trips.offsets[1:] - 1
    interval_s = np.median(np.delete(np.diff(trips.ts), last[:-1])) / SECOND
    on_board_s = (trips.ts[last] - trips.ts[first]) / SECOND + interval_s
    asked, after_s = Polls(on_board_s).draw(0, count)
    starts_s, sizes = np.cumsum(on_board_s) - on_board_s, np.diff(trips.offsets)  # with the trips laid end to end
    fixes_s = np.repeat(starts_s, sizes) + (trips.ts - np.repeat(trips.ts[first], sizes)) / SECOND
    return np.searchsorted(fixes_s, starts_s[asked] + after_s, "right") - 1, last[asked]


def boosted_trees(con: duckdb.DuckDBPyConnection, space: Space, truth: Moments) -> dict[str, float]:
    """Three L1 models (east, north, seconds left) of 300 trees with 255 leaves."""
    clock = clock_of(con.execute("SELECT timezone FROM stpme_models").fetchall()[0][0])
    past = trajectories_of(con, "SELECT traj FROM trips ORDER BY trip_id")
    live = trajectories_of(con, "SELECT traj FROM live ORDER BY id")
    fixes, ends = drawn_by_the_clock(past, min(MOST_MOMENTS, len(past.ts)))
    inputs, asked = inputs_of(past, fixes, space, clock), inputs_of(live, live.offsets[1:] - 1, space, clock)
    targets = [axis[ends] - axis[fixes] for axis in (*space.metres(past.lon, past.lat).T, past.ts / SECOND)]
    settings = {"objective": "l1", "num_leaves": 255, "num_threads": 1, "verbose": -1}
    models, train_s = timed(lambda: [lightgbm.train(settings, lightgbm.Dataset(inputs, y), 300) for y in targets])
    (east, north, left_s), query_s = timed(lambda: [model.predict(asked, num_threads=1) for model in models])
    point = asked[:, :2] + np.column_stack([east, north])
    costs = {"training, s": train_s, "training, processor s": train_s, "estimate, µs": query_s / len(asked) * 1e6}
    return accuracy(Answers(point, point, left_s), truth) | costs


def best_neighbours(rival: Rival, truth: Moments) -> dict[str, object]:
    """Each figure takes the number of neighbours that is best on these very queries, which flatters it."""
    sizes = rival.neighbours.best_sizes(truth)
    answers = rival.neighbours.answer(rival.neighbours.search(truth.keys, max(SIZES)), sizes)
    chosen = " / ".join(map(str, sizes))
    return accuracy(answers, truth) | {SEARCH: search_us(rival, truth.keys), "k for miss / hit / time": chosen}


def compare(db: Path, peak_gb: float) -> dict[str, dict]:
    with duckdb.connect(db) as con:
        stpme_db.register(con)
        con.execute("SET enable_progress_bar = false")
        ask_by_the_clock(con)
        rival, truth = nearest_neighbours(con)
        here = truth.keys[:, :2]
        return {
            "stpme_plus": product(con) | {"training, peak GB": peak_gb},
            "LightGBM": boosted_trees(con, rival.space, truth),
            "nearest neighbours": best_neighbours(rival, truth),
            "the last fix": accuracy(Answers(here, here, np.zeros(len(here))), truth),
        }


def show(fleet: str, results: dict[str, dict]) -> None:
    rows = []
    for name in dict.fromkeys(name for figures in results.values() for name in figures):
        label, spec = ACCURACY.get(name, (name, None))
        cells = [figures.get(name, "") for figures in results.values()]
        rows.append([label, *(format(cell, spec) if spec and cell != "" else cell for cell in cells)])
    print_table([fleet, *results], rows)
    ratios = [
        [ACCURACY.get(ours, [ours])[0], f"{peer}{'' if theirs == ours else f': {theirs}'}", f"{ratio:.3f}"]
        for ours, peer, theirs in RATIOS
        for ratio in [results["stpme_plus"][ours] / results[peer][theirs]]
    ]
    print_table([f"{fleet}: stpme_plus", "over", "ratio"], ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", nargs="+", choices=FLEETS, default=list(FLEETS))
    parser.add_argument("--size", type=float, default=1.0, help="the share of the trips to use")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        files = {fleet: Path(folder, f"{fleet}.duckdb") for fleet in options.fleets}
        # Linux counts a parent's memory in its child's peak, so all peaks are measured while this process is small.
        peaks_gb = {fleet: prepare(db, FLEETS[fleet], options.size) for fleet, db in files.items()}
        for fleet, db in files.items():
            show(fleet, compare(db, peaks_gb[fleet]))


if __name__ == "__main__":
    main()
