"""Each stage of the paper, on trips small enough to work by hand."""

import math
from datetime import timedelta

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st
from trips import MONDAY_NOON, PLACES, create_trips, rows, train_on, traj_of, value

from stpme_db.udfs.lz_entropy import WINDOW, entropies_of

EVENING, SUNDAY = MONDAY_NOON + timedelta(hours=7), MONDAY_NOON - timedelta(days=1)


def ranked(con, names, traj, function="predict_destination", start=MONDAY_NOON):
    answer = rows(con, f"SELECT cell_id, probability FROM {function}(?, k := NULL)", traj_of(traj, start))
    return {names[cell]: probability for cell, probability in answer}


def test_sigp_splits_a_cell_with_n_fixes_and_stops_at_a_taxi_stand(con):
    create_trips(con, ["aal"] * 5 + ["ad"])
    con.execute("CALL train_model('trips', method := 'stpme', grid_size := 1, cell_fixes := 7)")
    sql = "SELECT fixes, level FROM stpme_cells WHERE grid = 'state' AND cell_id = cell_of(?, ?, 'state')"
    (stand,), (quiet,) = (rows(con, sql, *PLACES[name]) for name in "al")
    assert stand == (11, 16)  # 600 m: the level nearest to a sixteenth of a typical trip's 8 km
    assert quiet[0] < 7
    assert quiet[1] < 16
    assert value(con, "SELECT sum(fixes) FROM stpme_cells WHERE grid = 'state'") == 17


def test_a_uniform_grid_has_one_size_of_cell(city):
    city.execute("CALL train_model('trips', method := 'stpme', grid := 'uniform', grid_size := 10)")
    ((cells, levels),) = rows(city, "SELECT count(*), count(DISTINCT level) FROM stpme_cells WHERE grid = 'state'")
    assert levels == 1
    assert 25 < cells <= 100


def test_a_sequence_has_a_step_for_each_change_of_cell(con):
    names = train_on(con, [("aabbba", None, MONDAY_NOON + timedelta(minutes=117))])
    ((cells, *rest),) = rows(con, "SELECT cells, timeslots, entered_s, duration_s FROM stpme_sequences")
    assert [names[cell] for cell in cells] == ["a", "b", "a"]
    assert rest == [[6, 6, 7], [0, 120, 300], 300]
    assert value(con, "SELECT cell_sequence(traj) FROM trips") == cells


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([], None),
        (None, None),
        ([7], 0),
        ([1, 2], 2),
        (["x", "y", "z"], 3 / (1 + 1 / math.log2(3))),
        ([1, 2, 1, 2], 4 / (1 + 3 / math.log2(3) + 2 / 2)),
        ([None, None, None], 3 / (2 + 2 / math.log2(3))),
    ],
)
def test_lz_entropy_by_hand(con, items, expected):
    assert value(con, "SELECT lz_entropy(?)", items) == pytest.approx(expected)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_lz_entropy_agrees_with_its_definition(items):
    assert entropies_of(np.array([0, len(items)]), np.array(items))[0] == pytest.approx(plain.lz_entropy(items))


def test_lz_entropy_of_a_list_longer_than_its_window(con):
    size = 3 * WINDOW
    expected = size / sum(1 / math.log2(k) for k in range(2, size + 1))
    assert value(con, "SELECT lz_entropy(range(?))", size) == pytest.approx(expected)


def test_synthesis_takes_the_more_regular_stretch_between_two_crossings(con):
    names = train_on(con, ["eabcd", "afd", "ijk"], "synthesis := true")
    ((trip, cells, entered_s),) = rows(con, "SELECT trip_id, cells, entered_s FROM stpme_synthesized")
    assert (trip, "".join(names[cell] for cell in cells), entered_s) == ("0", "eafd", [0, 60, 150, 240])


def test_only_the_m_most_regular_trips_are_counted(con):
    names = train_on(con, ["abab", "efg", "ijkl"], "regular_trips := 2")
    counted = rows(con, "SELECT DISTINCT cell_id FROM stpme_visits WHERE grid = 'state'")
    assert sorted(names[cell] for (cell,) in counted) == list("abefg")


def test_location_and_time_entropy(con):
    visitors = ["u1", "u2", "u2", "u3", "u4", "u5"]
    names = train_on(con, [("ab", user, MONDAY_NOON) for user in visitors] + [("cd", "u1", EVENING)])
    by_cell = rows(con, "SELECT cell_id, entropy FROM stpme_location_entropy WHERE grid = 'state'")
    assert {names[cell]: entropy for cell, entropy in by_cell} == {"a": 1.560710409, "b": 1.560710409, "c": 0, "d": 0}
    assert rows(con, "SELECT timeslot, entropy FROM stpme_time_entropy ORDER BY ALL") == [(6, 1.560710409), (9, 0)]


@pytest.mark.parametrize("object_id", [None, "the only one"])
def test_without_several_objects_each_trip_is_a_user(con, object_id):
    train_on(con, [("ab", object_id, MONDAY_NOON)] * 3)
    assert value(con, "SELECT DISTINCT entropy FROM stpme_location_entropy") == pytest.approx(math.log(3))


def test_visit_probabilities_follow_bayes_rule(con):
    names = train_on(con, ["ab", "ac", ("ab", None, SUNDAY)])
    visits = rows(con, "SELECT cell_id, timeslot, probability FROM stpme_visits WHERE grid = 'state'")
    a_at_noon = (3 / 6 * 2 / 3) / (3 / 6 * 2 / 3 + 2 / 6 * 1 / 2 + 1 / 6 * 1)
    expected = {("a", 6): a_at_noon, ("b", 6): 0.25, ("c", 6): 0.25, ("a", 18): 0.5, ("b", 18): 0.5}
    assert {(names[cell], slot): probability for cell, slot, probability in visits} == pytest.approx(expected)


def test_transitions_are_timed_and_of_second_order(con):
    names = train_on(con, ["abcd", "abcd", "abf", "ebf", ("abf", None, EVENING)])
    sql = """SELECT target, timeslot, previous_cell, to_cell, trips, probability, round(exp(log_s) - 1)
             FROM stpme_transitions WHERE cell_id = cell_of(?, ?, 'state') AND previous_cell = cell_of(?, ?, 'state')"""
    found = rows(con, sql, *PLACES["b"], *PLACES["a"])
    assert sorted((target, slot, names[to], *rest) for target, slot, _, to, *rest in found) == [
        ("destination", 6, "d", 2, 2 / 3, 120),
        ("destination", 6, "f", 1, 1 / 3, 60),
        ("destination", 9, "f", 1, 1, 60),
        ("next", 6, "c", 2, 2 / 3, 60),
        ("next", 6, "f", 1, 1 / 3, 60),
        ("next", 9, "f", 1, 1, 60),
    ]


def test_prediction_uses_the_older_cell_and_the_timeslot_and_backs_off_without_them(con):
    names = train_on(con, ["abcd"] * 30 + ["ebfj"] * 20 + [("abgl", None, EVENING)] * 20)
    for traj, start, destination, next_cell in [
        ("ab", MONDAY_NOON, "d", "c"),
        ("eb", MONDAY_NOON, "j", "f"),
        ("ab", EVENING, "l", "g"),
        ("eb", SUNDAY, "j", "f"),  # no such timeslot
        ("jb", EVENING, "d", "c"),  # no such older cell
    ]:
        assert next(iter(ranked(con, names, traj, start=start))) == destination
        assert next(iter(ranked(con, names, traj, "predict_next_cell", start))) == next_cell


def test_eq_10_prefers_the_cell_of_lower_entropy(con):
    trips = [("ab", "one", MONDAY_NOON)] * 4 + [("ac", user, MONDAY_NOON) for user in "wxyz"]
    weighted = ranked(con, train_on(con, trips), "a")
    assert weighted["b"] / weighted["c"] == pytest.approx(1 + math.log(4))
    assert ranked(con, train_on(con, trips, "location_entropy := false"), "a") == pytest.approx({"b": 0.5, "c": 0.5})


def test_far_from_any_trip_the_answer_is_the_visit_probability_of_the_timeslot(con):
    names = train_on(con, ["ab"] * 40 + [("ac", None, EVENING)] * 20)
    for start, destination in [(MONDAY_NOON, "b"), (EVENING, "c")]:
        outskirts = [{"ts": start, "lon": PLACES["a"][0] - 0.05, "lat": PLACES["a"][1] - 0.04}]
        assert names[value(con, "SELECT cell_id FROM predict_destination(?, k := 1)", outskirts)] == destination


def test_arrival_comes_from_the_counts(con):
    train_on(con, ["abcd"] * 200 + ["abf"] * 20)
    arrival = value(con, "SELECT estimate_arrival(?)", traj_of("ab"))
    assert (arrival["lon"], arrival["lat"]) == pytest.approx(PLACES["d"], abs=1e-4)
    assert arrival["radius_m"] < 10
    assert arrival["earliest"] < arrival["ts"] < arrival["latest"]
    assert (arrival["ts"] - MONDAY_NOON).total_seconds() == pytest.approx(180, abs=10)
    times = rows(con, "SELECT epoch(arrival_ts - ?) FROM predict_destination(?)", MONDAY_NOON, traj_of("ab"))
    assert [seconds for (seconds,) in times] == pytest.approx([180, 120], abs=1.5)


def test_an_unfinished_trip_teaches_steps_but_no_destination(con):
    create_trips(con, ["abc", "abf", "abf"])
    con.execute("CREATE VIEW flagged AS SELECT *, trip_id = 0 AS finished FROM trips")
    con.execute("CALL train_model('flagged', method := 'stpme', grid := 'uniform')")
    best = "SELECT lon, lat FROM {}(?, k := 1)"
    assert rows(con, best.format("predict_destination"), traj_of("ab")) == [pytest.approx(PLACES["c"])]
    assert rows(con, best.format("predict_next_cell"), traj_of("ab")) == [pytest.approx(PLACES["f"])]
