"""stpme_plus with no tuning, beside the counts (the method stpme) and the last fix, on data unlike its targets'.

`python benchmarks/stpme_plus_elsewhere.py [GEOLIFE_FOLDER]`; the folder is the one that holds 000, 001 and so on.
"""

import sys
from collections.abc import Iterator

import duckdb
from measure import SHARED, print_table

import stpme_db
from stpme_db.demo.city import City

COLUMNS = ["case", "trips", "miss, km", "counts", "last fix", "hit@1", "counts", "time error, s", "counts", "bounds"]
ANONYMOUS = "SELECT * EXCLUDE (object_id) FROM later"
# Everyday trips in Beijing; each person's latest fifth is held out.
PEOPLE = """
    CREATE TABLE people AS
    SELECT trip_id, object_id, traj, trajectory_length_m(traj) / seconds < 2 AS on_foot,
           percent_rank() OVER (PARTITION BY object_id ORDER BY traj[1].ts) >= 0.8 AS is_later
    FROM (SELECT *, epoch(traj[-1].ts) - epoch(traj[1].ts) AS seconds FROM logged WHERE finished)
    WHERE seconds BETWEEN 120 AND 10800
        AND list_bool_and([abs(fix.lon - 116.4) < 0.8 AND abs(fix.lat - 40) < 0.6 FOR fix IN [traj[1], traj[-1]]]);
    CREATE TABLE sparse AS
    SELECT trip_id, object_id, is_later, list(fix ORDER BY fix.ts) || [any_value(goal)] AS traj
    FROM (
        SELECT trip_id, object_id, is_later, any_value(goal) AS goal, arg_min(fix, fix.ts) AS fix
        FROM (SELECT * EXCLUDE (traj), traj[1].ts AS began, traj[-1] AS goal, unnest(traj) AS fix FROM people)
        GROUP BY trip_id, object_id, is_later, (epoch_us(fix.ts) - epoch_us(began)) // 60000000
    )
    GROUP BY trip_id, object_id, is_later"""


def compare(con: duckdb.DuckDBPyConnection, trips: str, cases: dict[str, str]) -> Iterator[list[object]]:
    """Train both methods on one query's trips, and score them on those of each case."""
    con.execute(f"CREATE OR REPLACE VIEW trips AS {trips}")
    counts = [
        stpme_db.train_model(con, method=name, model=name, synthesis_steps=5_000_000)["trips"]
        for name in ("stpme_plus", "stpme")
    ]
    for case, asked in cases.items():
        con.execute(f"CREATE OR REPLACE VIEW asked AS {asked}")
        plus, paper = (figures_of(con, name) for name in ("stpme_plus", "stpme"))
        yield [
            case,
            counts[0],
            *(f"{km:.3f}" for km in (plus["mean_miss_km"], paper["mean_miss_km"], plus["last_fix_mean_miss_km"])),
            *(figures[name] for name in ("hit_at_1", "time_error_s") for figures in (plus, paper)),
            "{within_radius:.2f}, {within_times:.2f}".format(**plus),
        ]


def figures_of(con: duckdb.DuckDBPyConnection, model: str) -> dict:
    scores = con.sql("CALL evaluate_model('asked', model := ?, max_trips := 20000)", params=[model]).to_arrow_table()
    return next(row for row in scores.to_pylist() if row["share"] is None)


def taxis(con: duckdb.DuckDBPyConnection) -> Iterator[list[object]]:
    for table, name in [("earlier", "train"), ("later", "test")]:
        con.read_parquet(str(SHARED / f"data/sf/{name}.parquet")).create(table)
    for count in (500, 5000, 50_000):
        yield from compare(con, f"FROM earlier ORDER BY hash(trip_id) LIMIT {count}", {"San Francisco": "FROM later"})


def generated(con: duckdb.DuckDBPyConnection) -> Iterator[list[object]]:
    for every_s in (1, 60):
        con.register(f"later_{every_s}", City().trips(2000, every_s=every_s, seed=1))
    for count, every_s in [(5000, 1), (5000, 60)]:
        con.register("earlier", City().trips(count, every_s=every_s))
        cases = {f"generated, learned at {every_s} s, asked at {gap} s": f"FROM later_{gap}" for gap in (1, 60)}
        yield from compare(con, "FROM earlier", cases)


def people(con: duckdb.DuckDBPyConnection) -> Iterator[list[object]]:
    stpme_db.load_trips(con, f"{sys.argv[1]}/*/Trajectory/*.plt", table_name="logged", format="geolife")
    con.execute(PEOPLE)
    con.execute("CREATE VIEW later AS FROM people WHERE is_later")
    cases = {
        "GeoLife": "FROM later",
        "the same, no object_id": ANONYMOUS,
        "the same, asked at 60 s": "FROM sparse WHERE is_later",
    }
    yield from compare(con, "FROM people WHERE NOT is_later", cases)
    cases = {"GeoLife, learned at 60 s": "FROM later", "the same, asked at 60 s": "FROM sparse WHERE is_later"}
    yield from compare(con, "FROM sparse WHERE NOT is_later", cases)
    yield from compare(
        con, "FROM people WHERE on_foot AND NOT is_later", {"GeoLife, on foot": "FROM later WHERE on_foot"}
    )


if __name__ == "__main__":
    table = []
    for cases in (taxis, generated, *([people] if sys.argv[1:] else [])):
        with duckdb.connect() as connection:
            stpme_db.register(connection)
            table += cases(connection)
    print_table(COLUMNS, table)
