"""Skewed data, stated limits and a full disk."""

import subprocess
import sys

import duckdb
import pytest
from command_line import STPME
from trips import model_tables, rows, value

import stpme_db
from stpme_db.destinations import stages as training
from stpme_db.destinations import tables as reading

LONG_TRIP = "SELECT [{{ts: to_timestamp(1.78e9 + i), lon: {lon}, lat: 52.5}} FOR i IN range({fixes})]"


@pytest.mark.parametrize("method", ["stpme_plus", "stpme"])
@pytest.mark.parametrize("lon", ["5.6", "5.6 + 0.04 * sin(i / 500)"], ids=["on one spot", "to and fro"])
def test_one_trajectory_of_a_million_fixes(city, method, lon):
    city.execute(f"INSERT INTO trips SELECT 0, 'logger', ({LONG_TRIP.format(lon=lon, fixes=1_000_000)})")
    assert stpme_db.train_model(city, method=method)["fixes"] > 1_000_000
    assert value(city, "SELECT count(*) FROM predict_destination_batch('trips', k := 1) WHERE problem IS NULL") == 2001
    assert value(city, "SELECT count(DISTINCT cell_id) FROM predict_destination_batch('live', k := 1)") > 5


def test_one_object_may_own_half_the_trips(city):
    city.execute("UPDATE trips SET object_id = 'depot' WHERE trip_id % 2 = 0")
    stpme_db.train_model(city)
    overall = stpme_db.evaluate_model(city, holdout=0.2)[-1]
    assert overall["mean_miss_km"] < 0.7 * overall["last_fix_mean_miss_km"]


def test_a_trajectory_past_the_limit_is_a_bad_row(trained):
    too_long = LONG_TRIP.format(lon=5.6, fixes=2_000_001)
    assert "over 2,000,000 fixes" in value(trained, f"SELECT estimate_arrival(({too_long})).problem")


def test_too_many_cells_are_refused(city, monkeypatch):
    monkeypatch.setattr(training, "MOST_STATE_CELLS", 100)
    with pytest.raises(duckdb.Error, match="the limit is 100; raise cell_fixes"):
        stpme_db.train_model(city, method="stpme", cell_fixes=1)


def test_counts_past_the_bound_on_memory_are_thinned_and_still_predict(city, monkeypatch):
    monkeypatch.setattr(reading, "MOST_STEPS", 5000)
    stpme_db.train_model(city, method="stpme", model="thinned")
    assert value(city, "SELECT sum(trips) FROM stpme_transitions WHERE target = 'destination'") > 20_000
    overall = stpme_db.evaluate_model(city, model="thinned", holdout=0)[-1]
    assert overall["mean_miss_km"] < 0.8 * overall["last_fix_mean_miss_km"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_one_line_and_loses_nothing(city_trips, tmp_path):
    import resource

    with stpme_db.connect(file := tmp_path / "city.duckdb") as con:
        con.duckdb.from_arrow(city_trips).create("trips")
        stpme_db.train_model(con, method="stpme")
        before = model_tables(con)
    result = subprocess.run(
        [*STPME, "train", file, "--method", "stpme", "--timeslots", "3"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("Error: ")
    assert "File too large" in result.stderr
    with stpme_db.connect(file) as con:
        assert model_tables(con) == before
        assert rows(con, "SELECT count(*) FROM trips") == [(2000,)]
