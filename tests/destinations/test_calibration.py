"""The counting methods are calibrated for queries that a dashboard makes at regular times."""

import json
from datetime import timedelta

import pytest
from trips import MONDAY_NOON, create_trips, dicts, model_tables, rows, traj_of, value

import stpme_db
from stpme_db.demo.city import City
from stpme_db.udfs import calibration_fit
from stpme_db.udfs.clock import DAY

every_method = pytest.mark.parametrize("method", ["stpme", "markov2", "matching", "subsyn"])


def create_daily_trips(con, routes):
    create_trips(con, [(stops, None, MONDAY_NOON - timedelta(days=day)) for day, stops in enumerate(routes)])


def calibration_of(con):
    return json.loads(value(con, "SELECT options FROM stpme_models")).get("calibration")


@every_method
def test_bounds_and_chances_hold_on_a_live_board(con, method):
    stpme_db.train_model(con, City().trips(6000, every_s=60), method=method)
    figures = stpme_db.evaluate_model(con, City().trips(1500, every_s=60, seed=1))[-1]
    for name in ("within_radius", "within_times", "ranked_within_times"):
        assert figures[name] == pytest.approx(0.8, abs=0.04), name
    assert figures["too_early"] == pytest.approx(0.5, abs=0.05)
    assert figures["calibration_error"] < 0.04
    assert figures["arrived_brier"] < 0.7 * figures["arrived_share"]


@every_method
def test_a_trip_at_its_terminus_has_arrived_and_one_on_its_way_has_not(con, method):
    create_daily_trips(con, ["abcd", "dcba"] * 300)
    stpme_db.train_model(con, method=method, cell_fixes=1)
    for stops, left_s in [("abcd", 0), ("dcba", 0), ("ab", 120), ("d", 180)]:
        traj = traj_of(stops)
        guess = value(con, "SELECT estimate_arrival(?)", traj)
        assert guess["arrived"] == pytest.approx(float(left_s == 0), abs=0.1), stops
        assert (guess["ts"] - traj[-1]["ts"]).total_seconds() == pytest.approx(left_s, abs=10), stops


@every_method
def test_the_estimate_agrees_with_a_near_certain_row(city, method):
    stpme_db.train_model(city, method=method)
    (sure,) = dicts(
        city,
        """SELECT count(*) AS queries, quantile_disc(abs(epoch(guess.ts - arrival_ts)), 0.9) AS apart_s,
                  max(abs(guess.lon - lon) + abs(guess.lat - lat)) AS apart_degrees
           FROM (SELECT traj[:n] AS so_far, estimate_arrival(so_far) AS guess FROM trips, range(2, 40, 3) AS r (n)),
                predict_destination(so_far, k := 1)
           WHERE probability > 0.9""",
    )
    assert sure["queries"] > 50
    assert sure["apart_s"] <= 15
    assert sure["apart_degrees"] == 0


@every_method
def test_calibrating_leaves_the_tables_as_the_paper_has_them(city, method):
    stpme_db.train_model(city, method=method)
    stpme_db.train_model(city, method=method, model="plain", calibrate=False)
    calibrated, plain = model_tables(city), model_tables(city, "plain")
    for table in plain.keys() - {"stpme_models", "stpme_transitions"}:
        assert calibrated[table] == plain[table], table
    counts = "SELECT * EXCLUDE (model, log_s, log_s_squared) FROM stpme_transitions WHERE model = ? ORDER BY ALL"
    assert rows(city, counts, "default") == rows(city, counts, "plain")
    known = "SELECT count(estimate_arrival(traj, model := ?).arrived) > 0 FROM live"
    assert (value(city, known, "default"), value(city, known, "plain")) == (True, False)


def test_counts_by_timeslot_are_not_calibrated_on_the_only_saturday_alone(con, monkeypatch):
    starts = [MONDAY_NOON + timedelta(days=day, minutes=minute) for day in range(6) for minute in range(80)]
    create_trips(con, [("abcd", None, start) for start in starts])
    days_held_out = []

    def fit(_calibration, _rank, _arrive, trips, _is_known):
        days_held_out.append(len(set(trips.ts // DAY)))
        return False

    monkeypatch.setattr(calibration_fit, "fit", fit)
    for method in ("markov2", "stpme"):
        stpme_db.train_model(con, method=method)
    assert days_held_out == [1, 4]


def test_an_update_keeps_the_calibration(trained):
    before = calibration_of(trained)
    assert stpme_db.update_model(trained, City().trips(1000, seed=1))[0]["new_trips"] == 1000
    assert calibration_of(trained) == before is not None


def test_too_few_trips_are_not_calibrated_however_often_they_repeat(con):
    con.register("few", City().trips(150))
    con.execute("CREATE TABLE trips AS SELECT 1000 * copy + trip_id AS trip_id, traj FROM few, range(5) AS r (copy)")
    stpme_db.train_model(con, method="stpme")
    assert calibration_of(con) is None


@every_method
@pytest.mark.parametrize("trips", [["aa"] * 400, ["ab"] * 400], ids=["nothing moves", "one destination"])
def test_trips_that_are_all_alike_give_finite_answers(con, method, trips):
    create_daily_trips(con, trips)
    stpme_db.train_model(con, method=method, regular_trips=1)
    guess = value(con, "SELECT estimate_arrival(?)", traj_of("a"))
    assert guess["earliest"] <= guess["ts"] <= guess["latest"]
    assert guess["radius_m"] < 1000
    assert value(con, "SELECT sum(probability) FROM predict_destination(?)", traj_of("a")) == pytest.approx(1)
