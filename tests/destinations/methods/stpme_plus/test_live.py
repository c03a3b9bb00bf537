"""The default method on a live board of a fleet that repeats itself, through SQL."""

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from fleets import MONDAY_S, buses, degrees
from trips import dicts, rows, value

import stpme_db
from stpme_db.destinations.methods.stpme_plus import learning
from stpme_db.udfs.stpme_plus import calibration, fitting

BOARD = """CREATE TABLE board AS
    SELECT object_id, traj[:fixes] AS traj, traj[-1] AS goal FROM later, unnest(range(1, len(traj) + 1)) AS t (fixes);
    CREATE MACRO metres(a, b) AS 111195 * sqrt(((a.lon - b.lon) / 2) ** 2 + (a.lat - b.lat) ** 2)"""


@pytest.fixture(scope="module")
def fleet():
    """A model of four days of buses, and each moment of the fifth."""
    with duckdb.connect() as con:
        stpme_db.register(con)
        for table, days in {"trips": range(4), "later": [4]}.items():
            con.from_arrow(buses(days)).create(table)
        con.execute(f"{BOARD}; CALL train_model('trips')")
        yield con


def hits(con, traj="traj", object_id="NULL", where="true"):
    ranked = f"predict_destination({traj}, k := 1, object_id := {object_id})"
    return value(con, f"SELECT avg((metres(p, goal) < 100)::INT) FROM (FROM board WHERE {where}), {ranked} AS p")


def test_it_finds_the_terminus_and_times_it_as_well_as_nearest_neighbours_with_true_bounds(fleet):
    scores = dicts(fleet, "CALL evaluate_model('later')")[-1]
    assert scores["mean_miss_km"] < 0.03
    assert scores["time_error_s"] < 1.05 * scores["neighbours_time_error_s"]
    assert scores["hit_at_1"] > 0.95
    for bounds in ("within_radius", "within_times", "ranked_within_times"):
        assert scores[bounds] == pytest.approx(0.8, abs=0.05), bounds
    assert scores["too_early"] == pytest.approx(0.5, abs=0.07)
    assert scores["calibration_error"] < 0.03
    assert scores["arrived_brier"] < 0.3 * scores["arrived_share"]


def test_only_a_fleet_that_repeats_itself_is_remembered(fleet, con, shared):
    assert value(fleet, "SELECT count(*) FROM stpme_remembered_trips") == 1600
    con.execute(f"CREATE TABLE trips AS FROM '{shared}/data/sf/train.parquet' WHERE hash(trip_id) % 4 = 0")
    stpme_db.train_model(con)
    assert value(con, "SELECT count(*) FROM stpme_remembered_trips") == 0


def test_a_large_fleet_keeps_its_neighbours_though_the_networks_know_its_routes(con, monkeypatch):
    monkeypatch.setattr(fitting, "TRIAL_TRIPS", 0)
    monkeypatch.setattr(calibration, "TRIAL_SHARE", 0.0)  # as if distance alone added nothing
    stpme_db.train_model(con, buses(range(4)))
    assert value(con, "SELECT count(*) FROM stpme_remembered_trips") == 1600


def test_where_one_destination_is_near_certain_the_estimate_and_the_first_row_agree(fleet):
    sql = """SELECT count(*), quantile_cont(metres(p, guess), 0.95),
                    quantile_cont(abs(epoch(arrival_ts - guess.ts)) / (epoch(guess.ts - traj[-1].ts) + 60), 0.95),
                    bool_and(p.earliest <= arrival_ts AND arrival_ts <= p.latest)
             FROM (SELECT traj, estimate_arrival(traj) AS guess FROM board), predict_destination(traj, k := 1) AS p
             WHERE probability > 0.9"""
    ((count, apart_m, apart_share, in_order),) = rows(fleet, sql)
    assert count > 5000
    assert apart_m < 30
    assert apart_share < 0.02
    assert in_order


def test_the_name_of_a_bus_that_changes_its_route_each_day_does_no_harm(fleet):
    assert hits(fleet, object_id="object_id") >= hits(fleet) - 0.002


def test_a_window_of_recent_fixes_loses_little(fleet):
    assert hits(fleet, "traj[-4:]", where="len(traj) > 4") > hits(fleet, where="len(traj) > 4") - 0.08


def test_hours_and_days_that_training_never_saw_give_sane_times(fleet):
    sql = """SELECT avg(abs(epoch(estimate_arrival([{ts: fix.ts + $1::INTERVAL, lon: fix.lon, lat: fix.lat}
                                                    FOR fix IN traj]).ts - $1::INTERVAL - goal.ts)))
             FROM board WHERE hour(goal.ts AT TIME ZONE 'Europe/Oslo') BETWEEN 12 AND 15"""
    assert value(fleet, sql, "37 hours") < 1.15 * value(fleet, sql, "0 hours")  # the small hours of Sunday


def test_an_update_remembers_new_routes_and_lets_go_of_the_oldest_trips(con, monkeypatch):
    monkeypatch.setattr(learning, "MOST_MOMENTS", 20_000)
    con.from_arrow(buses(range(4))).create("trips")
    stpme_db.train_model(con)
    kept = "SELECT sum(len(traj)), epoch(min(traj[1].ts)), epoch(max(traj[1].ts)) FROM stpme_remembered_trips"
    (before,) = rows(con, kept)
    stpme_db.update_model(con, buses([4]))
    (after,) = rows(con, kept)
    assert (before[0], after[0]) == pytest.approx((19_980, 19_980), abs=20)
    assert np.subtract(after[1:], before[1:]) == pytest.approx(86400, rel=0.15)


def test_forgetting_an_object_removes_its_remembered_trips(con):
    con.from_arrow(buses(range(3), runs_a_day=200)).create("trips")
    stpme_db.train_model(con)
    counts = "SELECT count(*) FILTER (object_id = 'bus 7'), count(*) FROM stpme_remembered_trips"
    ((own, every),) = rows(con, counts)
    stpme_db.forget_object(con, "bus 7")
    assert own > 0
    assert rows(con, counts) == [(0, every - own)]


def van_log(days):
    """Vans that drive 3 km between depots, with a wait at a light on the way, and stand for a quarter of an hour."""
    random, depots, logs = np.random.default_rng(0), np.array([[0, 0], [3000, 0], [3000, 3000], [0, 3000]]), []
    for van in range(6):
        times_s, points = [0.0], [depots[van % 4]]
        while times_s[-1] < days * 86400:
            there = random.choice(depots[abs(depots - points[-1]).sum(axis=1) == 3000])
            times_s += list(times_s[-1] + np.cumsum(random.uniform([170, 20, 170, 800], [200, 80, 200, 1000])))
            points += [(points[-1] + there) / 2] * 2 + [there] * 2
        seconds = np.arange(0, days * 86400, 30)
        metres = np.column_stack([np.interp(seconds, times_s, axis) for axis in np.transpose(points)])
        lon, lat = degrees(metres + random.normal(0, 4, metres.shape))
        ts = pa.array((MONDAY_S + seconds) * 10**6).view(pa.timestamp("us", "UTC"))
        logs.append(pa.table({"object_id": [van] * len(ts), "ts": ts, "lon": lon, "lat": lat}))
    return pa.concat_tables(logs)


def test_a_vehicle_that_waits_out_its_stop_is_known_to_have_arrived(con):
    con.from_arrow(van_log(days=2)).create("feed")
    con.execute(f"CREATE TABLE past AS FROM feed WHERE epoch(ts) < {MONDAY_S + 86400}")
    con.execute("CALL load_trips('past', stop_s := 400); CALL train_model('trips')")
    assert value(con, "SELECT options ->> 'wait_s' FROM stpme_models") == "400.0"
    sql = """SELECT standing_s, guess.arrived, abs(guess.lon - here.lon) + abs(guess.lat - here.lat) < 1e-6 AS is_here,
                    epoch(guess.ts - here.ts) AS left_s, epoch(here.ts - guess.earliest) AS since_s
             FROM (SELECT *, estimate_arrival(traj) AS guess, traj[-1] AS here
                   FROM trips_under_way('feed', stop_s := 400, as_of := to_timestamp(?)))"""
    board = [van for tick in range(20) for van in dicts(con, sql, MONDAY_S + 100_000 + 700 * tick)]
    waiting, moving = [van for van in board if van["standing_s"] > 150], [van for van in board if not van["standing_s"]]
    assert len(waiting) > 10
    assert all(van["arrived"] > 0.9 and van["is_here"] and van["left_s"] == 0 for van in waiting)
    assert all(van["since_s"] == pytest.approx(van["standing_s"], abs=60) for van in waiting)
    assert np.median([van["arrived"] for van in moving]) < 0.02


def test_trips_that_were_not_cut_at_stops_have_no_wait_unless_one_is_given(city):
    for options, wait_s in [("", "0.0"), (", wait_s := 120", "120.0")]:
        city.execute(f"CALL train_model('live'{options})")
        assert value(city, "SELECT options -> 'stpme_plus' -> 'scales' ->> 'wait_s' FROM stpme_models") == wait_s
