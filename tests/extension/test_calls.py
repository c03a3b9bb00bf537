"""What a CALL reads, and what it refuses."""

import duckdb
import pandas as pd
import pytest
from trips import create_trips, dicts, model_tables, rows, value

import stpme_db
from stpme_db.engine.names import name_parts


def trips_read(con, source="trips"):
    return value(con, "SELECT trips FROM train_model(?, method := 'stpme')", source)


def test_the_summary_counts_what_was_read(con):
    create_trips(con, ["abc", "ab", "a", ""])
    con.execute("INSERT INTO trips FROM trips WHERE trip_id = 0; INSERT INTO trips VALUES (9, NULL, NULL)")
    (summary,) = dicts(con, "CALL train_model('trips', method := 'stpme', model := 'tiny')")
    expected = {
        "model": "tiny",
        "method": "stpme",
        "trips": 2,
        "skipped_trips": 4,
        "fixes": 5,
        "timezone": "Africa/Accra",
        "finished_trips": 2,
    }
    assert summary | expected == summary
    assert "under 100 finished trips" in summary["note"]


def test_a_null_name_drops_no_model(trained):
    with pytest.raises(duckdb.Error, match="name"):
        trained.execute("CALL drop_model(getvariable('misspelt'))")
    assert value(trained, "SELECT count(*) FROM stpme_models") == 1


def test_slips_in_python_are_named(city):
    with pytest.raises(stpme_db.UsageError, match="the first argument must be a connection"):
        stpme_db.train_model("trips", city)
    with pytest.raises(stpme_db.UsageError, match="train_model has no option modle; it has source, model"):
        stpme_db.train_model(city, modle="night")


@pytest.mark.parametrize("name", [None, "ts"])
def test_the_time_index_of_a_pandas_frame_is_read(con, city_trips, name):
    fixes = pd.DataFrame(city_trips["traj"][0].as_py()).set_index("ts").rename_axis(name)
    assert stpme_db.load_trips(con, fixes.assign(object_id=1))[0]["fixes"] == len(fixes)


def test_a_temp_table_hides_a_stored_one(city):
    city.execute("CREATE TEMP TABLE trips AS FROM trips LIMIT 30")
    assert trips_read(city) == 30
    assert trips_read(city, "memory.main.trips") == 2000


def test_a_registered_data_frame_and_a_view_on_a_temp_macro(city, city_trips):
    city.register("trips", city_trips.slice(0, 40).to_pandas())
    assert trips_read(city) == 40
    city.execute("CREATE TEMP MACRO few(id) AS id <= 20; CREATE VIEW some_trips AS FROM trips WHERE few(trip_id)")
    assert trips_read(city, "some_trips") == 20


def test_an_open_transaction_is_read_and_the_model_commits_on_its_own(city):
    city.execute("BEGIN; DELETE FROM trips WHERE trip_id > 50")
    assert trips_read(city) == 50
    assert value(city, "SELECT count(estimate_arrival(traj).lon) FROM live") == 100
    city.rollback()
    assert rows(city, "SELECT count(*) FROM trips UNION ALL SELECT count(*) FROM stpme_sequences") == [(2000,), (50,)]


def test_use_picks_the_table_and_the_database_of_the_model(city):
    city.execute("""ATTACH ':memory:' AS "other one"; CREATE SCHEMA "other one".fleet;
        CREATE TABLE "other one".fleet.trips AS FROM trips LIMIT 60; USE "other one".fleet""")
    assert trips_read(city) == 60
    assert value(city, "SELECT estimate_arrival(traj).lon FROM trips LIMIT 1")
    assert rows(city, "SELECT database_name FROM duckdb_tables() WHERE table_name = 'stpme_models'") == [("other one",)]
    with pytest.raises(duckdb.Error, match="no model named"):
        rows(city, "USE memory; SELECT estimate_arrival(NULL)")


@pytest.mark.parametrize(
    "name", ["my trips", 'say "hi"', "it's", "a; DROP TABLE trips; --", "select", "2026", "$call", "é"]
)
def test_odd_names_stay_names(city, name):
    quoted = '"{}"'.format(name.replace('"', '""'))
    city.execute(f"CREATE TABLE {quoted} AS SELECT *, 1 AS {quoted} FROM trips LIMIT 20")
    assert trips_read(city, name) == trips_read(city, f"main.{quoted}") == 20
    assert stpme_db.train_model(city, name, model=name, method="stpme")["model"] == name
    assert value(city, "SELECT count(*) FROM predict_destination_batch(?, k := 1, model := ?)", name, name) == 20


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("a.b.c", ["a", "b", "c"]),
        ('a."b.c"', ["a", "b.c"]),
        ('"a""b"', ['a"b']),
        ("a b.c", ["a b.c"]),
        ('a"b', ['a"b']),
    ],
)
def test_qualified_names(name, parts):
    assert name_parts(name) == parts


@pytest.mark.parametrize(
    "object_id", ["trip_id % 7", "uuid()", "(trip_id % 7)::HUGEINT", "{fleet: trip_id % 7}", "NULL"]
)
def test_objects_may_be_of_any_type(city, object_id):
    city.execute(f"CREATE TABLE typed AS SELECT traj AS TRAJ, {object_id} AS Object_ID FROM trips LIMIT 50")
    assert trips_read(city, "typed") == 50
    assert value(city, "SELECT count(lon) FROM predict_destination_batch('typed', k := 1)") == 50
    stored = "SELECT object_id FROM stpme_sequences ORDER BY ALL"
    assert rows(city, stored) == rows(city, "SELECT object_id::VARCHAR FROM typed ORDER BY ALL")


def test_training_times_without_a_zone_are_local(trained):
    trained.execute("""CREATE VIEW wall AS SELECT * REPLACE (
        [struct_update(f, ts := timezone('Europe/Amsterdam', f.ts)) for f in traj] AS traj) FROM trips""")
    trained.execute("SET TimeZone = 'Pacific/Auckland'; CALL train_model('wall', model := 'wall', method := 'stpme')")
    for table in ("stpme_sequences", "stpme_transitions"):
        assert model_tables(trained, "wall")[table] == model_tables(trained)[table]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("train_model('nowhere')", "nowhere does not exist"),
        ("train_model('empty')", "the table empty has no rows"),
        ("train_model('stpme_cells')", "needs the column traj.*load_trips"),
        ("train_model('single')", "no trip has two usable fixes"),
        ("train_model('unfinished')", "no trip in unfinished is finished"),
        ("train_model('flat')", "no field lat"),
        ("train_model('trips', method := 'magic')", "no method named 'magic'; the methods are .*stpme"),
        ("train_model('trips', timezone := 'Mars')", "no time zone named 'Mars'"),
        ("train_model('trips', timeslots := -1)", "wrong option for train_model.*>= 0.*timeslots"),
        ("train_model('trips', grid := 'hex')", "wrong option for train_model.*grid"),
        ("train_model('trips', speed := 1)", r"train_model\(\"?source"),
        ("drop_model('night')", "no model named 'night'"),
    ],
)
def test_a_failed_call_says_why_and_changes_nothing(trained, call, message):
    trained.execute("""CREATE VIEW empty AS FROM trips LIMIT 0;
        CREATE VIEW single AS SELECT traj[:1] AS traj FROM trips;
        CREATE VIEW unfinished AS SELECT traj, false AS finished FROM trips;
        CREATE VIEW flat AS SELECT [{ts: f.ts, lon: f.lon} for f in traj] AS traj FROM trips""")
    before = rows(trained, "SELECT *, (SELECT count(*) FROM stpme_cells) FROM stpme_models")
    with pytest.raises(duckdb.Error, match=message):
        trained.execute(f"CALL {call}")
    assert rows(trained, "SELECT *, (SELECT count(*) FROM stpme_cells) FROM stpme_models") == before


def test_describing_a_call_does_not_run_it(city):
    assert rows(city, "DESCRIBE FROM train_model('trips')")[0][:2] == ("model", "VARCHAR")
    assert model_tables(city) == {}


def test_models_live_side_by_side_and_drop_alone(trained, city_trips):
    before = model_tables(trained)
    trained.execute("CREATE TABLE stpme_notes AS SELECT 'night' AS model")  # the user's own
    assert stpme_db.train_model(trained, city_trips.slice(0, 100), model="night", method="stpme")["trips"] == 100
    assert stpme_db.drop_model(trained, "night") == [{"model": "night", "part": "destinations"}]
    assert value(trained, "SELECT count(*) FROM stpme_notes") == 1
    trained.execute("DROP TABLE stpme_notes")
    assert not any(model_tables(trained, "night").values())
    assert model_tables(trained) == before
