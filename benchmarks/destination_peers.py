"""stpme_plus beside what a user could train: LightGBM, and the network that won the ECML/PKDD 2015 taxi challenge.

All three learn from the San Francisco trips, and answer the later trips cut at five shares of their duration.
The peers use one core. Their times leave out reading the trips and making features; ours are those of whole queries.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import lightgbm
import numpy as np
from measure import SHARED, STPME, least_seconds, print_table, run_child
from scipy.cluster.vq import kmeans2
from threadpoolctl import threadpool_limits

import stpme_db

SHARES = [0.1, 0.3, 0.5, 0.7, 0.9]
HIT_KM, UTC_OFFSET_S = 0.5, -7 * 3600
CENTRE, KM_A_DEGREE = np.array([-122.42, 37.77]), 111.195 * np.array([np.cos(np.radians(37.77)), 1])

TABLES = """
    CREATE TABLE trips AS FROM read_parquet(getvariable('train'))
    WHERE hash(trip_id) % 1000 < getvariable('per_mille');
    CREATE TABLE later AS FROM read_parquet(getvariable('test'))
    WHERE hash(trip_id) % 1000 < getvariable('per_mille');
    CREATE TABLE live AS SELECT object_id, trip_prefix(traj, share) AS traj
    FROM later, unnest(getvariable('shares')) AS shares (share) ORDER BY share, trip_id"""
ESTIMATES = """SELECT e.lon, e.lat, epoch(e.ts) AS s, e.radius_m FROM
    (SELECT rowid AS id, estimate_arrival(traj, object_id := object_id) AS e FROM live) ORDER BY id"""
RANKED = "SELECT lon, lat FROM live, predict_destination(traj, object_id := object_id) ORDER BY live.rowid, rank"
TIMED = {
    "estimate, µs": "SELECT sum(estimate_arrival(traj, object_id := object_id).lon) FROM live",
    "k = 1, µs": "SELECT sum(lon) FROM live, predict_destination(traj, k := 1, object_id := object_id)",
    "k = 5, µs": "SELECT sum(lon) FROM live, predict_destination(traj, k := 5, object_id := object_id)",
}


class Fixes(NamedTuple):
    """Every fix of some trips. A prefix is named by its last fix."""

    km: np.ndarray  # east and north
    s: np.ndarray
    first: np.ndarray  # fix of the same trip
    last: np.ndarray
    taxi: np.ndarray

    def cut(self, trips: np.ndarray, shares: np.ndarray | float) -> np.ndarray:
        done = (self.s - self.s[self.first]) / (self.s[self.last] - self.s[self.first])
        return np.searchsorted(2 * self.first + done, 2 * np.unique(self.first)[trips] + shares + 1e-8, "right") - 1

    def random_prefixes(self, count: int) -> np.ndarray:
        random = np.random.default_rng(0)
        return self.cut(random.integers(len(np.unique(self.first)), size=count), random.random(count) * 0.9999)


def fixes_of(con: duckdb.DuckDBPyConnection, table: str) -> Fixes:
    trips = con.sql(f"SELECT hash(object_id) % 4096 AS taxi, traj FROM {table} ORDER BY trip_id").to_arrow_table()
    traj = trips["traj"].combine_chunks()
    offsets, (ts, lon, lat) = traj.offsets.to_numpy().astype(np.int64), traj.values.flatten()
    trip = np.repeat(np.arange(len(traj)), np.diff(offsets))
    seconds, taxi = ts.view("int64").to_numpy() / 1e6, trips["taxi"].to_numpy().astype(np.int64)
    return Fixes(to_km(lon, lat), seconds, offsets[trip], offsets[trip + 1] - 1, taxi[trip])


def to_km(lon: object, lat: object) -> np.ndarray:
    return (np.column_stack([lon, lat]) - CENTRE) * KM_A_DEGREE


def timed(work: Callable[[], object]) -> tuple[object, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def boosted_trees(train: Fixes, test: Fixes, queries: np.ndarray, size: float) -> dict:
    """Three L1 models (east, north, seconds left) of 300 trees with 255 leaves, on a million prefixes."""

    def features(fixes: Fixes, at: np.ndarray) -> np.ndarray:
        km, first, local = fixes.km, fixes.first[at], fixes.s[at] + UTC_OFFSET_S
        path = np.append(0, np.cumsum(np.hypot(*np.diff(km, axis=0).T)))
        moves = [km[at] - km[np.maximum(at - back, first)] for back in (1, 3, len(km))]
        times = [fixes.s[at] - fixes.s[first], local % 86400, (local // 86400 + 3) % 7]
        return np.column_stack([km[at], km[first], *moves, path[at] - path[first], *times])

    at = train.random_prefixes(int(1e6 * size))
    inputs, asked = features(train, at), features(test, queries)
    targets = [column[train.last[at]] - column[at] for column in (*train.km.T, train.s)]
    settings = {"objective": "l1", "num_leaves": 255, "num_threads": 1, "verbose": -1}
    models, train_s = timed(lambda: [lightgbm.train(settings, lightgbm.Dataset(inputs, y), 300) for y in targets])
    (east, north, left), query_s = timed(lambda: [model.predict(asked, num_threads=1) for model in models])
    km = test.km[queries] + np.column_stack([east, north])
    return {"km": km, "s": test.s[queries] + left, "training, s": train_s, "estimate, µs": query_s / len(km) * 1e6}


class TaxiNetwork:
    """De Brébisson et al.: the first and last five fixes, and embeddings of taxi and time, feed 500 ReLUs. A softmax
    over 1,000 clusters of trip ends weighs their centres. It learns the miss by SGD with momentum, 200 at a time."""

    def __init__(self, fixes: Fixes) -> None:
        random, ends = np.random.default_rng(0), fixes.km[np.unique(fixes.last)]
        starts = random.permutation(np.unique(ends[:50_000], axis=0))[: min(1000, len(ends) // 10)]
        self.centres = kmeans2(ends[:50_000], starts, minit="matrix")[0].astype(np.float32)
        self.spread = fixes.km.std(axis=0)
        shapes = [(4096 + 96 + 7, 10), (51, 500), (500, len(self.centres))]
        self.weights = [random.normal(0, 0.1, shape).astype(np.float32) for shape in shapes]
        self.speeds = [np.zeros_like(weights) for weights in self.weights]

    def forward(self, fixes: Fixes, at: np.ndarray) -> tuple[np.ndarray, ...]:
        first, local = fixes.first[at, None], (fixes.s[fixes.first[at]] + UTC_OFFSET_S).astype(np.int64)
        seen = np.hstack([np.minimum(first + np.arange(5), at[:, None]), np.maximum(at[:, None] - np.arange(5), first)])
        rows = np.column_stack([fixes.taxi[at], 4096 + local % 86400 // 900, 4096 + 96 + local // 86400 % 7])
        parts = [(fixes.km[seen] / self.spread).reshape(-1, 20), self.weights[0][rows].reshape(-1, 30)]
        inputs = np.hstack([*parts, np.ones((len(at), 1))], dtype=np.float32)
        hidden = np.maximum(inputs @ self.weights[1], 0)
        scores = hidden @ self.weights[2]
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        chances /= chances.sum(axis=1, keepdims=True)
        return rows, inputs, hidden, chances, chances @ self.centres

    def learn(self, fixes: Fixes, prefixes: np.ndarray) -> None:
        for start in range(0, len(prefixes), 200):
            at = prefixes[start : start + 200]
            rows, inputs, hidden, chances, guess = self.forward(fixes, at)
            miss = guess - fixes.km[fixes.last[at]].astype(np.float32)
            miss /= (np.linalg.norm(miss, axis=1, keepdims=True) + 1e-6) * len(at)
            of_scores = chances * (miss @ self.centres.T - (miss * guess).sum(axis=1, keepdims=True))
            of_hidden = of_scores @ self.weights[2].T * (hidden > 0)
            of_rows = np.zeros_like(self.weights[0])
            np.add.at(of_rows, rows, (of_hidden @ self.weights[1][20:50].T).reshape(-1, 3, 10))
            slopes, rate = [of_rows, inputs.T @ of_hidden, hidden.T @ of_scores], 0.03 * (1 - start / len(prefixes))
            for weights, speed, slope in zip(self.weights, self.speeds, slopes, strict=True):
                speed *= 0.9
                speed += slope + 1e-20  # keeps idle speeds from turning subnormal, which is slow
                weights -= rate * speed


def taxi_network(train: Fixes, test: Fixes, queries: np.ndarray, prefixes: int) -> dict:
    network, at, batches = TaxiNetwork(train), train.random_prefixes(prefixes), np.array_split(queries, 300)
    with threadpool_limits(1):
        _, train_s = timed(lambda: network.learn(train, at))
        km, query_s = timed(lambda: np.vstack([network.forward(test, batch)[-1] for batch in batches]))
    return {"km": km, "training, s": train_s, "estimate, µs": query_s / len(km) * 1e6}


def product(db: Path) -> dict:
    with stpme_db.connect(db) as con:
        stpme_db.train_model(con, con.execute("FROM trips LIMIT 500").to_arrow_table())  # compiles
    _, peak_gb = run_child(*STPME, "train", db)
    with duckdb.connect(db) as con:
        stpme_db.register(con)
        wall_s, processor_s = timed(lambda: least_seconds(lambda: stpme_db.train_model(con), 2))
        estimates, ranked = (con.sql(sql).fetchnumpy() for sql in (ESTIMATES, RANKED))
        con.execute("SET threads = 1")
        seconds = {name: least_seconds(lambda sql=sql: con.execute(sql).fetchall()) for name, sql in TIMED.items()}
    return {
        "km": to_km(estimates["lon"], estimates["lat"]),
        "s": estimates["s"],
        "radius_km": estimates["radius_m"] / 1000,
        "ranked_km": to_km(ranked["lon"], ranked["lat"]).reshape(-1, 5, 2),
        "training, s": wall_s,
        "training, processor s": processor_s / 2,
        "training, peak GB": peak_gb,
    } | {name: value / len(estimates["s"]) * 1e6 for name, value in seconds.items()}


def scored(answers: dict, end_km: np.ndarray, end_s: np.ndarray) -> dict:
    """Accuracy in place of the answers, followed by their other figures."""
    miss = np.linalg.norm(answers["km"] - end_km, axis=1)
    hits = np.linalg.norm(answers.get("ranked_km", answers["km"][:, None]) - end_km[:, None], axis=2) <= HIT_KM
    by_share = " ".join(f"{km:.3f}" for km in miss.reshape(len(SHARES), -1).mean(axis=1))
    figures = {"mean miss, km": f"{miss.mean():.3f}", "at 10 to 90%": by_share, "hit@1": hits[:, 0].mean()}
    if "s" in answers:
        figures["arrival time error, s"] = f"{np.abs(answers['s'] - end_s).mean():.1f}"
    if "ranked_km" in answers:
        figures |= {"hit@5": hits.any(axis=1).mean(), "within radius_m": (miss <= answers["radius_km"]).mean()}
    return figures | {name: value for name, value in answers.items() if isinstance(value, float)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=1.0, help="the share of the trips and prefixes to use")
    parser.add_argument("--network-prefixes", type=float, default=1.5e6, help="it gains up to about 1e7")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "One of the clusters is empty")
    with TemporaryDirectory() as folder:
        db = Path(folder, "city.duckdb")
        with duckdb.connect(db) as con:
            stpme_db.register(con)
            files = {name: str(SHARED / f"data/sf/{name}.parquet") for name in ("train", "test")}
            for name, value in (files | {"per_mille": 1000 * options.size, "shares": SHARES}).items():
                con.execute(f"SET VARIABLE {name} = ?", [value])
            con.execute(TABLES)
            train, test = fixes_of(con, "trips"), fixes_of(con, "later")
        ours = product(db)
    queries = np.concatenate([test.cut(np.arange(len(np.unique(test.first))), share) for share in SHARES])
    answers = {
        "stpme_plus": ours,
        "LightGBM": boosted_trees(train, test, queries, options.size),
        "ECML/PKDD 2015 network": taxi_network(train, test, queries, int(options.network_prefixes * options.size)),
        "the last fix": {"km": test.km[queries], "s": test.s[queries]},
    }
    ends = test.last[queries]
    results = [scored(given, test.km[ends], test.s[ends]) for given in answers.values()]
    print_table(["", *answers], [[name, *(result.get(name, "") for result in results)] for name in results[0]])


if __name__ == "__main__":
    main()
