"""Connections and files come and go."""

import gc
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from trips import model_tables, rows, value

import stpme_db
from stpme_db.destinations.predictors import DestinationPredictor
from stpme_db.engine.handles import resolve

GUESSES = "SELECT trip_id, estimate_arrival(trip_prefix(traj, 0.5)) FROM trips ORDER BY trip_id LIMIT 50"


@pytest.fixture
def file(tmp_path, city_trips):
    with stpme_db.connect(tmp_path / "city.duckdb") as con:
        con.duckdb.from_arrow(city_trips).create("trips")
        stpme_db.train_model(con, method="stpme")
    return tmp_path / "city.duckdb"


def registered(*arguments, **options):
    con = duckdb.connect(*arguments, **options)
    stpme_db.register(con)
    return con


def python(code, *arguments):
    return subprocess.Popen([sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE, text=True)


def another_process_opens(file):
    return (
        python("import duckdb, sys; duckdb.connect(sys.argv[1]); print('opened')", file).communicate()[0] == "opened\n"
    )


def test_registering_twice_and_on_a_cursor(trained):
    before = rows(trained, GUESSES)
    trained.execute("FROM range(1000000)").fetchone()
    stpme_db.register(trained)
    cursor = trained.cursor()
    stpme_db.register(cursor)
    assert rows(cursor, GUESSES) == before
    cursor.close()
    assert rows(trained, GUESSES) == before


def test_the_first_connection_may_close_and_the_last_frees_the_file(file):
    first, second = registered(file), registered(file)
    first.close()
    del first
    gc.collect()
    assert len(rows(second, GUESSES)) == 50
    second.execute("CALL train_model('trips', method := 'stpme')")
    del second  # without closing it
    gc.collect()
    assert another_process_opens(file)


def test_closing_frees_the_file_though_a_model_and_a_cursor_are_still_held(file):
    with stpme_db.connect(file) as con:
        held = con.model(), con.execute("FROM trips"), con.execute("FROM range(1000000)")
    assert held[0].name == "default"
    assert another_process_opens(file)


def test_registering_in_a_transaction_leaves_it_intact():
    con = duckdb.connect()
    con.execute("BEGIN; CREATE TABLE mine AS SELECT abs(1)")
    with pytest.raises(stpme_db.UsageError, match="commit it, then register again"):
        stpme_db.register(con)
    con.commit()
    stpme_db.register(con)
    assert rows(con, "SELECT *, lz_entropy([1, 2]) FROM mine") == [(1, 2)]


def test_a_read_only_file_predicts_and_refuses_to_train(file):
    before = file.read_bytes()
    with registered(file, read_only=True) as con:
        assert value(con, "SELECT count(p.lon) FROM trips, predict_next_cell(traj, k := 1) AS p") == 2000
        with pytest.raises(duckdb.Error, match="read-only"):
            con.execute("CALL train_model('trips')")
    assert file.read_bytes() == before


def test_the_file_holds_no_macro(file):
    assert rows(duckdb.connect(file), "SELECT function_name FROM duckdb_functions() WHERE NOT internal") == []


def test_a_model_survives_export_and_import(file, tmp_path):
    with registered(file) as con:
        tables, guesses = model_tables(con), rows(con, GUESSES)
        con.execute(f"EXPORT DATABASE '{tmp_path / 'export'}'")
    with registered() as con:
        con.execute(f"IMPORT DATABASE '{tmp_path / 'export'}'")
        con.execute("UPDATE stpme_models SET version = version + 1")  # so that the arrays are read again
        assert rows(con, GUESSES) == guesses
        assert model_tables(con)["stpme_transitions"] == tables["stpme_transitions"]


@pytest.mark.parametrize("sql", [GUESSES, "CALL train_model('trips', model := 'new')", "CALL drop_model('default')"])
def test_a_newer_format_is_refused(trained, sql):
    trained.execute("UPDATE stpme_models SET format_version = 99; ALTER TABLE stpme_models DROP COLUMN options")
    with pytest.raises(duckdb.Error, match=r"format version 99.*upgrade stpme_db"):
        rows(trained, sql)


def test_a_process_killed_while_training_leaves_the_old_model_whole(file):
    with registered(file) as con:
        before = model_tables(con)
    trainer = python(
        """import sys, time, stpme_db
from stpme_db.extension.registration import session_of
con = stpme_db.connect(sys.argv[1])
session_of(con.duckdb).progress = lambda doing, _: doing == "Saving" and (print(doing, flush=True), time.sleep(60))
stpme_db.train_model(con, method="stpme", timeslots=3)""",
        file,
    )
    with trainer:
        assert trainer.stdout.readline() == "Saving\n"
        trainer.kill()
    with registered(file) as con:
        assert model_tables(con) == before


def test_queries_during_retraining_see_one_model_or_the_other(file):
    query = """SELECT sum(hash(trip_id, p, estimate_arrival(traj[:3], object_id := i)))
               FROM trips, range(4) AS copies (i), predict_destination(traj[:2], k := 2) AS p"""
    with stpme_db.connect(file) as con, ThreadPoolExecutor(1) as pool:

        def retrain(*timeslots):
            return [stpme_db.train_model(con, method="stpme", timeslots=count) for count in timeslots]

        versions = {retrain(count) and value(con, query) for count in (0, 12)}
        retraining, seen = pool.submit(retrain, 0, 12, 0, 12), set()
        while not retraining.done():
            seen.add(value(con, query))
        retraining.result()
    assert len(versions) == 2
    assert seen
    assert seen <= versions


def test_connections_share_a_model_and_a_replaced_version_is_freed(file):
    loaded = "SELECT stpme_load('destination', 'default')"
    with registered(file) as first, registered(file) as second:
        assert value(first, loaded) == value(second, loaded)
        old = weakref.ref(resolve(value(first, loaded), DestinationPredictor))
        stpme_db.train_model(first, method="stpme", timeslots=3)
        assert resolve(value(first, loaded), DestinationPredictor) is not old()
        assert old() is not None  # the second connection has not yet asked again
        assert value(first, loaded) == value(second, loaded)
        gc.collect()
        assert old() is None
