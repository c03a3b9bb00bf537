from datetime import timedelta

import duckdb
import pytest
from town import Town, drive
from trips import MONDAY_NOON, value

AROUND_A_CORNER = [(0, 100, 0), (40, 500, 0), (140, 1000, 500), (160, 1000, 700)]


@pytest.fixture
def road(con):
    """One road: a kilometre east, then five north."""
    return Town(con, [((0, 0), (1000, 0)), ((1000, 0), (1000, 5000))])


@pytest.mark.parametrize(("s", "place"), [(0, (100, 0)), (60, (700, 0)), (115, (1000, 250)), (160, (1000, 700))])
def test_the_past_follows_the_road_and_not_the_rhythm_of_the_fixes(road, s, place):
    position, time = road.position(AROUND_A_CORNER, s), road.time(AROUND_A_CORNER, *place)
    assert road.metres_from(position, *place) < 15 < position["radius_m"] + 5
    assert time["ts"] == pytest.approx(s, abs=4)
    assert time["earliest"] - 1 <= s <= time["latest"] + 1


def test_doubt_is_greatest_between_fixes_and_grows_after_the_last(road):
    at_fix, between, soon, later = (road.position(AROUND_A_CORNER, s)["radius_m"] for s in (40, 90, 170, 280))
    assert at_fix < between and at_fix < soon < later


@pytest.mark.parametrize("every_s", [1, 30])
@pytest.mark.parametrize("mps", [5, 10, 16])
def test_the_future_keeps_the_trips_own_speed(road, every_s, mps):
    fixes = drive([(0, 0), (1000, 0), (1000, 1500)], every_s, mps)
    now_s = fixes[-1][0]
    assert road.metres_from(road.position(fixes, now_s + 60), 1000, 1500 + 60 * mps) < 0.15 * 60 * mps
    assert road.time(fixes, 1000, 1500 + 60 * mps)["ts"] - now_s == pytest.approx(60, rel=0.22)


def test_the_variants_leave_out_what_they_say(road):
    slow = drive([(1000, 0), (1000, 1500)], 30, 5)
    for variant, north_m in [("no_personalisation", 2100), ("recorded_speed", 1800), ("shortest_path", 1830)]:
        assert road.metres_from(road.position(slow, 360, f", variant := '{variant}'"), 1000, north_m) < 40
    recorded = road.position(slow, 360, ", variant := 'recorded_speed'", speed_mps=20)
    assert road.metres_from(recorded, 1000, 2700) < 40
    with pytest.raises(duckdb.Error, match="the variants are full, recorded_speed"):
        road.position(slow, 360, ", variant := 'best'")


def test_recorded_speed_and_heading_steer_a_lone_fix(road):
    fast, slow = (road.position([(0, 1000, 2000)], 30, heading_deg=180, speed_mps=mps) for mps in (20, 3))
    assert fast["lat"] < slow["lat"] < road.at(1000, 2000)[1]


def test_a_stop_holds_the_position(road):
    fixes = drive([(0, 0), (500, 0), (501, 0), (1000, 0)], 5, [10, 1 / 600, 10], noise_m=3)
    assert road.metres_from(road.position(fixes, 333), 500, 0) < 12


def test_off_the_map_the_past_is_a_straight_line_and_the_future_unknown(road):
    fixes = drive([(0, 0), (200, 0), (200, -1000)], 20)
    assert road.metres_from(road.position(fixes, 70), 200, -500) < 1
    assert "no road is within" in road.position(fixes, 150)["problem"]
    assert "no road is within" in road.time(fixes, 1000, 3000)["problem"]


@pytest.mark.parametrize(("s", "cause"), [(-1, "before the first fix"), (4 * 3600, "more than 3 hours")])
def test_a_time_out_of_range_says_so(road, s, cause):
    position = road.position(AROUND_A_CORNER, s)
    assert position["lon"] is None and cause in position["problem"]


def test_a_place_that_cannot_be_reached_says_why(con):
    street = ((0, 0), (1000, 0))
    town = Town(con, [street], oneway=[street])
    assert "no road within reach" in town.time([(0, 800, 0)], 100, 0)["problem"]
    assert "of the place to reach" in town.time([(0, 800, 0)], 100, 900)["problem"]
    traj = town.traj([(0, 800, 0)])
    assert "swapped" in value(con, "SELECT time_at(?, ?, ?).problem", traj, *town.at(900, 0)[::-1])
    assert "NULL" in value(con, "SELECT time_at(?, NULL, 7).problem", traj)
    assert "NULL" in value(con, "SELECT position_at(?, NULL).problem", traj)
    assert "empty" in value(con, "SELECT position_at(NULL, now()).problem")
    assert "empty" in value(con, "SELECT time_at([], 1, 1).problem")


def test_a_time_without_a_zone_is_the_models_wall_clock(con):
    tokyo = Town(con, [((0, 0), (1000, 0))], 139.7, 35.7)
    con.execute("SET TimeZone = 'America/Lima'")
    traj, local = (
        tokyo.traj([(0, 0, 0), (100, 1000, 0)]),
        MONDAY_NOON.replace(tzinfo=None) + timedelta(hours=9, seconds=30),
    )
    assert tokyo.metres_from(value(con, "SELECT position_at(?, ?)", traj, local), 300, 0) < 5
    assert tokyo.metres_from(value(con, "SELECT position_at(?, '2026-06-01 21:00:30')", traj), 300, 0) < 5
    assert tokyo.metres_from(value(con, "SELECT position_at(?, '2026-06-01 12:00:30Z')", traj), 300, 0) < 5
