import csv
import importlib.util
import io
import math
import os
import pty
import subprocess

import duckdb
import pyarrow.parquet as pq
import pytest
from command_line import STPME, stpme

import stpme_db
from stpme_db.demo.city import City
from stpme_db.destinations.methods import method_names

TIMES = ("predict_us", "estimate_us")


def figures(rows, *ignored):
    return [{name: value for name, value in row.items() if name not in (*TIMES, *ignored)} for row in rows]


def stored(con):
    tables = con.execute("SELECT table_name FROM duckdb_tables() WHERE table_name != 'stpme_evaluations'").fetchall()
    return {name: con.execute(f"SELECT count(*), sum(hash(t)) FROM {name} AS t").fetchall() for (name,) in tables}


@pytest.fixture
def tested(trained):
    """`trained` with a table of 300 other trips."""
    trained.from_arrow(City().trips(300, seed=1)).create("test")
    return trained


@pytest.fixture(scope="module")
def database(tmp_path_factory, city_trips):
    path = tmp_path_factory.mktemp("evaluation") / "city.duckdb"
    with stpme_db.connect(path) as con:
        stpme_db.train_model(con, city_trips, method="stpme")
        con.duckdb.from_arrow(city_trips).create("trips")
    return path


def test_figures_worked_by_hand(con):
    """All trips go 0.1° north in 1,000 s. The test trips stop 0.002° and 0.02° short of that, and one is far away."""
    con.execute("""CREATE MACRO northwards(lon, degrees, day) AS
        [{ts: to_timestamp(86400 * day + 100 * i), lon: lon::DOUBLE, lat: 50 + degrees * i / 10} FOR i IN range(11)]""")
    con.execute("CREATE TABLE trips AS SELECT northwards(5, 0.1, day) AS traj FROM range(50) AS days (day)")
    con.execute("""CREATE TABLE test AS SELECT northwards(lon, degrees, 99) AS traj
        FROM (VALUES (5, 0.098), (5, 0.08), (60, 0.1)) AS trips (lon, degrees)""")
    stpme_db.train_model(con, method="stpme")
    rows = stpme_db.evaluate_model(con, "test")
    half, km = rows[2], 6371 * math.pi / 180
    assert [row["share"] for row in rows] == [0.1, 0.3, 0.5, 0.7, 0.9, None]
    assert (half["trips"], half["trained_on_trips"], half["note"]) == (3, 0, None)
    expected = {
        "coverage": 2 / 3,
        "mean_miss_km": (0.002 + 0.02 + 0.05) * km / 3,  # the one with no answer is charged the last fix's miss
        "median_miss_km": 0.02 * km,
        "last_fix_mean_miss_km": (0.049 + 0.04 + 0.05) * km / 3,
        "last_fix_median_miss_km": 0.049 * km,
        "hit_at_1": 1 / 3,
        "hit_at_k": 1 / 3,
        "last_fix_hit": 0,
        "last_fix_time_error_s": 500,
    }
    assert {name: half[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert stpme_db.evaluate_model(con, "test", hit_m=3000)[2]["hit_at_1"] == pytest.approx(2 / 3, abs=1e-4)


@pytest.mark.parametrize("method", method_names())
def test_agrees_with_the_referee(shared, tmp_path, city_trips, con, method):
    spec = importlib.util.spec_from_file_location("score", shared / "score.py")
    spec.loader.exec_module(referee := importlib.util.module_from_spec(spec))
    test = City().trips(300, seed=1)
    pq.write_table(city_trips, tmp_path / "train.parquet")
    pq.write_table(test, tmp_path / "test.parquet")
    theirs = referee.destinations(str(tmp_path / "train.parquet"), str(tmp_path / "test.parquet"), method)
    stpme_db.train_model(con, city_trips, method=method)
    *by_share, ours = stpme_db.evaluate_model(con, test)
    assert [row["mean_miss_km"] for row in by_share] == pytest.approx(theirs["km_by_cut"], abs=6e-4)
    assert ours["time_error_s"] == pytest.approx(theirs["eta_error_s"], abs=0.01)
    names = {"mean_miss_km": "mean_km", "last_fix_mean_miss_km": "last_fix_km", "hit_at_k": "hit_at_5"}
    names |= {name: name for name in ("coverage", "hit_at_1", "within_radius", "calibration_error")}
    assert {name: ours[name] for name in names} == pytest.approx({a: theirs[b] for a, b in names.items()}, abs=1e-4)


def test_cells_and_times_are_those_of_the_public_functions(tested):
    half = stpme_db.evaluate_model(tested, "test", k=3)[2]
    tested.execute("CREATE TABLE cut AS SELECT trip_prefix(traj, 0.5) AS traj, traj[-1] AS truth FROM test")
    accuracy, ranked_s = tested.execute("""
        SELECT count_if(rank = 1) / 300, avg(abs(epoch(arrival_ts - truth.ts)))
        FROM cut, predict_destination(traj, k := 3) WHERE cell_id = cell_of(truth.lon, truth.lat)""").fetchall()[0]
    last_fix, within = tested.execute("""
        SELECT count_if(cell_of(traj[-1].lon, traj[-1].lat) = cell_of(truth.lon, truth.lat)) / 300,
            count_if(truth.ts BETWEEN guess.earliest AND guess.latest) / 300
        FROM (SELECT *, estimate_arrival(traj) AS guess FROM cut)""").fetchall()[0]
    ours = [half[name] for name in ("cell_accuracy", "last_fix_cell_accuracy", "within_times")]
    assert ours == pytest.approx([accuracy, last_fix, within], abs=1e-4)
    assert half["ranked_time_error_s"] == pytest.approx(ranked_s, abs=0.01)


def test_trips_that_the_model_has_seen_are_flagged(tested):
    tested.execute("INSERT INTO test SELECT * REPLACE (-trip_id AS trip_id) FROM trips LIMIT 40")
    row = stpme_db.evaluate_model(tested, "test")[-1]
    assert (row["trips"], row["trained_on_trips"]) == (340, 40)
    assert "trained on 40 of these 340 trips" in row["note"]


def test_holdout_is_training_on_the_earlier_trips_with_the_models_options(city):
    options = {"method": "stpme", "cell_fixes": 300, "timeslots": 4, "synthesis": False}
    stpme_db.train_model(city, **options)
    before = stored(city)
    held_out = stpme_db.evaluate_model(city, holdout=0.25)
    assert stored(city) == before
    assert (held_out[0]["trips"], held_out[0]["trained_on_trips"], held_out[0]["holdout"]) == (500, 0, 0.25)

    city.execute("CREATE TABLE earlier AS FROM trips ORDER BY traj[1].ts LIMIT 1500")
    city.execute("CREATE TABLE later AS FROM trips ANTI JOIN earlier USING (trip_id)")
    stpme_db.train_model(city, "earlier", model="other", **options)
    assert figures(held_out, "holdout") == figures(stpme_db.evaluate_model(city, "later", model="other"), "holdout")


def test_compare_scores_every_method_and_needs_no_model(city):
    rows = stpme_db.evaluate_model(city, compare=True)
    overall = [row for row in rows if row["share"] is None]
    assert sorted(row["method"] for row in overall) == method_names()
    assert overall == sorted(overall, key=lambda row: row["mean_miss_km"])
    assert {(row["trips"], row["trained_on_trips"], row["last_fix_hit"]) for row in overall} == {
        (400, 0, overall[0]["last_fix_hit"])
    }
    alone = stpme_db.evaluate_model(city, method="stpme")
    assert figures(alone) == figures(row for row in rows if row["method"] == "stpme")
    assert set(stored(city)) == {"trips", "live"}


def test_a_sample_depends_on_the_trips_alone_and_says_so(tested):
    rows = stpme_db.evaluate_model(tested, "test", max_trips=50)
    assert rows[0]["trips"] == 50
    assert "sample of 50 of the 300 trips" in rows[0]["note"]
    tested.execute("CREATE TABLE shuffled AS FROM test ORDER BY hash(trip_id); SET threads = 1")
    assert figures(stpme_db.evaluate_model(tested, "shuffled", max_trips=50)) == figures(rows)


def test_bad_and_unfinished_trips_are_not_scored(tested):
    tested.execute("""CREATE TABLE mixed AS SELECT list_reverse(traj) AS traj, true AS finished FROM test
        UNION ALL SELECT traj[:-2], false FROM test
        UNION ALL SELECT traj[:1], true FROM test
        UNION ALL SELECT NULL, true""")
    assert figures(stpme_db.evaluate_model(tested, "mixed")) == figures(stpme_db.evaluate_model(tested, "test"))


def test_the_latest_evaluation_is_kept_until_the_model_changes(tested):
    def kept():
        return tested.execute("SELECT model, max(trips), count(*) FROM stpme_evaluations GROUP BY 1 ORDER BY 1")

    stpme_db.train_model(tested, model="other", method="stpme")
    stpme_db.evaluate_model(tested, "test", model="other")
    stpme_db.evaluate_model(tested, "test")
    stpme_db.evaluate_model(tested, holdout=0.1)
    assert kept().fetchall() == [("default", 200, 6), ("other", 300, 6)]

    curve, error = tested.execute("""SELECT calibration, calibration_error
        FROM stpme_evaluations JOIN stpme_models USING (model, version) WHERE model = 'other' AND share IS NULL
    """).fetchall()[0]
    assert sum(point["queries"] for point in curve) == 1500
    gaps = sum(point["queries"] * abs(point["probability"] - point["came_true"]) for point in curve)
    assert gaps / 1500 == pytest.approx(error, abs=2e-4)

    stpme_db.train_model(tested, "test", method="stpme")
    assert kept().fetchall() == [("other", 300, 6)]
    stpme_db.drop_model(tested, "other")
    assert kept().fetchall() == []
    stpme_db.evaluate_model(tested)
    stpme_db.update_model(tested, "trips")
    assert kept().fetchall() == []


def test_a_read_only_database(database):
    before = database.read_bytes()
    with stpme_db.connect(database, read_only=True) as con:
        assert stpme_db.evaluate_model(con)[-1]["trained_on_trips"] == 2000
        assert stpme_db.evaluate_model(con, holdout=0.2)[-1]["trips"] == 400
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'trips', model := 'mine'", "no model named 'mine'"),
        ("'trips', model := 'mine', holdout := 0.2", "no model named 'mine'"),
        ("'trips', holdout := 20", "holdout"),
        ("'trips', holdout := 0.9999", "leaves no finished trip"),
        ("'trips', method := 'guess'", "no method named 'guess'"),
        ("'trips', method := 'stpme', compare := true", "either it or method"),
        ("'unfinished'", "no trip in unfinished is finished"),
    ],
)
def test_mistakes_say_what_is_wrong(trained, arguments, message):
    trained.execute("CREATE VIEW unfinished AS SELECT traj, false AS finished FROM trips")
    with pytest.raises(duckdb.Error, match=message):
        trained.execute(f"CALL evaluate_model({arguments})").fetchall()


def test_the_command_holds_out_unless_it_is_given_trips(database, tmp_path):
    pq.write_table(City().trips(70, seed=1), tmp_path / "test.parquet")
    fixes = f"SELECT trip_id, unnest(traj, recursive := true) FROM '{tmp_path / 'test.parquet'}' WHERE trip_id <= 30"
    duckdb.sql(fixes).write_csv(str(tmp_path / "fixes.csv"))
    for arguments, trips, holdout, flagged in [
        ([tmp_path / "fixes.csv"], "30", "", False),
        ([], "400", "0.2", False),
        ([tmp_path / "test.parquet"], "70", "", False),
        (["--source", "trips", "--read-only"], "2000", "", True),
    ]:
        done = stpme("evaluate", database, *arguments)
        rows = list(csv.DictReader(io.StringIO(done.stdout)))
        assert [(row["trips"], row["holdout"]) for row in rows] == [(trips, holdout)] * 6, done.stderr
        assert ("was trained on" in done.stderr) == flagged


def test_a_terminal_gets_a_line_for_each_figure(database):
    screen, terminal = pty.openpty()
    subprocess.run([*STPME, "evaluate", database], stdout=terminal, env=os.environ | {"TERM": "dumb"}, check=True)
    lines = [line.split() for line in os.read(screen, 1 << 16).decode().splitlines()]
    assert ["stpme", "10%", "30%", "50%", "70%", "90%", "all"] in lines
    assert ["coverage", *["1.000"] * 6] in lines
