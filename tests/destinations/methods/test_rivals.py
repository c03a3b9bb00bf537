import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stpme_db
from stpme_db.demo.city import City
from stpme_db.udfs import quadtree
from stpme_db.udfs.chances import empty_chances
from stpme_db.udfs.rivals import matching, subsyn
from stpme_db.udfs.rivals.chances import likeliest_first
from stpme_db.udfs.rivals.reach import UNREACHED, Moves, first_order, reach

RIVALS = ["markov2", "matching", "subsyn"]
LEVEL = 14
SIDE = 360 / 2**LEVEL  # degrees; near the equator a cell is as high as it is wide
STOPS = {"a": (1, 2), "b": (2, 2), "c": (3, 2), "n": (3, 3), "s": (3, 1), "x": (2, 3), "w": (0, 2)}


def cell_at(column, row):
    """The cell so many east and north of where the equator meets the prime meridian."""
    lon = ((column + 0.5) * SIDE + 180) % 360 - 180
    return int(quadtree.finest_cell(lon, (row + 0.5) * SIDE)) >> 2 * (quadtree.FINEST_LEVEL - LEVEL)


def traj(stops, day=0):
    fixes = [
        f"{{ts: to_timestamp({86400 * day + 100 * i}), lon: {(x + 0.5) * SIDE}e0, lat: {(y + 0.5) * SIDE}e0}}"
        for i, (x, y) in enumerate(map(STOPS.get, stops))
    ]
    return f"[{', '.join(fixes)}]"


def train(con, method, routes):
    """On trips from stop to stop, 100 s apart, with a cell for each stop."""
    trips = ", ".join(f"({traj(route, day)})" for day, route in enumerate(routes))
    con.execute(f"CREATE TABLE trips AS FROM (VALUES {trips}) AS trips (traj)")
    stpme_db.train_model(con, method=method, cell_fixes=1)


def chances_after(con, stops):
    rows = con.execute(f"SELECT lon, lat, probability FROM predict_destination({traj(stops)}, k := NULL)").fetchall()
    names = {place: name for name, place in STOPS.items()}
    return {lon and names[int(lon / SIDE), int(lat / SIDE)]: probability for lon, lat, probability in rows}


def predictions(con):
    """For each trip under way: its cells, and the probability of each destination cell."""
    rows = con.execute("""
        SELECT any_value(cell_sequence(traj)), list([cell_id, probability]) FILTER (problem IS NULL)
        FROM live, predict_destination(traj, k := NULL) GROUP BY trip_id""").fetchall()
    return [(cells, dict(ranked or [])) for cells, ranked in rows]


def past_steps(con):
    """For each step of a training trip before it ended: the cells so far, and the destination cell."""
    return con.execute("""SELECT cells[:step], destination_cell
        FROM stpme_sequences, generate_series(1, len(cells)) AS steps (step)
        WHERE entered_s[step] < duration_s""").fetchall()


@given(st.lists(st.integers(1, 9), min_size=1, max_size=40), st.integers(1, 45))
def test_the_likeliest_are_those_of_a_sort(weights, k):
    size = len(weights)
    chances = empty_chances(size)
    chances.listed[:size], chances.chance[:] = np.arange(size)[::-1], weights
    likeliest_first(chances, size, k)
    expected = sorted(range(size), key=lambda cell: -weights[cell])
    assert chances.listed[: min(k, size)].tolist() == expected[:k]


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=12), min_size=1, max_size=8), st.data())
def test_the_index_finds_what_a_scan_does(trips, data):
    number, cell = np.array([step for trip in trips for step in enumerate(trip)]).T
    index = matching.build_index(matching.Steps(number, cell, np.arange(len(cell)), np.zeros(len(cell))), 3)
    run = data.draw(st.lists(st.integers(0, 2), min_size=1, max_size=6) | st.sampled_from(trips))
    found = matching.START, len(cell)
    for step in run:
        found = matching._onwards(index, found, step)
    back = len(run) - 1
    scanned = [i for i in range(len(cell)) if number[i] >= back and cell[i - back : i + 1].tolist() == run]
    assert sorted(index.destination[found[0] : found[1]]) == scanned


def test_matching_worked_by_hand(con):
    train(con, "matching", ["abcn", "abcn", "wabcs", "xbcs"])
    from_start = 2 / (2 + matching.SMOOTHING_TRIPS)  # both to n
    whole = (1 - from_start) * 3 / (3 + matching.SMOOTHING_TRIPS)  # two of three to n
    north = from_start + whole * 2 / 3 + (1 - from_start - whole) * 2 / 4
    assert chances_after(con, "abc") == pytest.approx({"n": north, "s": 1 - north})
    seconds = (
        f"SELECT epoch(estimate_arrival({traj('ab')}).ts), epoch(arrival_ts) FROM predict_destination({traj('ab')}, 1)"
    )
    assert con.execute(seconds).fetchall()[0] == pytest.approx((300, 300), abs=1)


def test_matching_has_no_answer_without_a_match(con):
    train(con, "matching", ["abcn", "xbcs"])
    query = f"""SELECT rank, cell_id, problem, estimate_arrival(traj).problem
        FROM (SELECT {traj("abx")} AS traj), predict_destination(traj)"""
    problem = "no training trip matches the trajectory"
    assert con.execute(query).fetchall() == [(1, None, problem, problem)]


def test_matching_is_a_scan_of_all_trips(city):
    stpme_db.train_model(city, method="matching", calibrate=False)
    city.register("unseen", City().trips(100, seed=1))
    city.execute("INSERT INTO live SELECT -trip_id, NULL, trip_prefix(traj, 0.6) FROM unseen")
    steps, answered = past_steps(city), 0
    for cells, ours in predictions(city):
        levels = [Counter(end for past, end in steps if past == cells)]
        levels += [
            Counter(end for past, end in steps if past[-n:] == cells[-n:]) for n in (len(cells), min(2, len(cells)), 1)
        ]
        by_size = {level.total(): level for level in levels if level and levels[1]}
        expected, left = defaultdict(float), 1.0
        for size, level in by_size.items():
            share = (
                left
                if size >= matching.ENOUGH or size == max(by_size)
                else left * size / (size + matching.SMOOTHING_TRIPS)
            )
            for end, count in level.items() if share else ():
                expected[end] += share * count / size
            left -= share
        assert ours == pytest.approx(expected)
        answered += bool(ours)
    assert 150 < answered < 200


def test_matching_samples_many_matches_evenly(con):
    con.execute(f"""CREATE TABLE trips AS SELECT [{{ts: fix.ts + to_days(day), lon: fix.lon, lat: fix.lat}} FOR fix IN
        if(day % 4 = 0, {traj("abcn")}, {traj("abcs")})] AS traj FROM range(4000) AS days (day)""")
    stpme_db.train_model(con, method="matching", cell_fixes=1, calibrate=False)
    assert chances_after(con, "ab") == pytest.approx({"s": 0.75, "n": 0.25}, abs=0.002)


def test_matching_keeps_the_latest_trips_of_too_many(con, monkeypatch):
    monkeypatch.setattr("stpme_db.destinations.methods.matching.MOST_STEPS", 9)
    train(con, "matching", ["abcn", "abcn", "abcs", "abcs"])
    assert chances_after(con, "ab") == pytest.approx({"s": 1})


def test_skipped_cells_are_filled_in_across_the_180th_meridian():
    west = 2 ** (LEVEL - 1) - 1
    cells = np.array(
        [cell_at(west, 0), cell_at(west + 1, 0), cell_at(west + 1, 1), cell_at(west + 2, 1), cell_at(9, 9)]
    )
    moves = first_order(cells, Moves(np.array([0, 1]), np.array([3, 0]), np.array([3.0, 1.0])))
    assert list(zip(*moves, strict=True)) == [(0, 1, 1), (1, 0, 0.25), (1, 2, 0.75), (2, 3, 1)]


@given(st.integers(1, 40), st.integers(0, 99))
def test_reach_is_a_sum_of_matrix_powers(cells, seed):
    random = np.random.default_rng(seed)
    matrix = random.random((cells, cells)) * (random.random((cells, cells)) < 1.5 / cells) + np.eye(cells, k=1)
    powers = np.array([np.linalg.matrix_power(matrix, r) for r in range(2 * cells)])
    totals, steps = reach(Moves(*np.divmod(np.flatnonzero(matrix), cells), matrix[matrix > 0]), cells)
    for a, b in np.ndindex(cells, cells):
        fewest = np.argmax(powers[:, a, b] > 0) if powers[:, a, b].any() else UNREACHED
        assert steps[a, b] == fewest
        assert totals[a, b] == pytest.approx(powers[max(fewest, 0) : math.ceil(fewest * 6 / 5) + 1, a, b].sum())


def test_subsyn_joins_pieces_of_trips_worked_by_hand(con):
    """No trip went from w to n. From b, half go on through x and half through c, where they part again."""
    train(con, "subsyn", ["wab", "bxn", "bxn", "bcn", "bcs"])
    ends = {"b": 1, "n": 3, "s": 1}
    prior = {end: (end == "b") + subsyn.SMOOTHING_TRIPS * trips / 5 for end, trips in ends.items()}
    passing_c = {"n": 0.5 * 0.5 / 0.75, "s": 0.5 * 0.5 / 0.25}
    total = sum(prior[end] * chance for end, chance in passing_c.items())
    assert chances_after(con, "wabc") == pytest.approx({e: prior[e] * p / total for e, p in passing_c.items()})
    assert chances_after(con, "nbx") == pytest.approx({"n": 1})  # nothing ever left n


def test_subsyn_refuses_a_grid_too_fine(city):
    with pytest.raises(stpme_db.UsageError, match="limit for subsyn is 64"):
        stpme_db.train_model(city, method="subsyn", grid_size=65)


def test_a_few_far_trips_do_not_make_subsyns_cells_larger(city):
    cells = "SELECT max(level), count(*) <= 100 FROM stpme_cells WHERE grid = 'state'"
    stpme_db.train_model(city, method="subsyn", grid_size=10)
    before = city.execute(cells).fetchall()
    city.execute("""INSERT INTO trips (traj) SELECT
        [{ts: to_timestamp(600 * i), lon: 6 + far / 5 + i / 10, lat: 53} FOR i IN range(12)]
        FROM range(15) AS r (far)""")
    stpme_db.train_model(city, method="subsyn", grid_size=10)
    assert city.execute(cells).fetchall() == before


def test_markov2_remembers_two_cells_and_no_more(con):
    train(con, "markov2", ["wabcn"] * 30 + ["abcs"] * 10 + ["xbcs"] * 20)
    assert chances_after(con, "wab") == chances_after(con, "ab")
    assert chances_after(con, "ab")["n"] == pytest.approx(30 / 40, abs=0.06)
    assert chances_after(con, "xb")["s"] > 0.9
    counts = """SELECT trips, probability FROM stpme_transitions WHERE target = 'destination'
        AND previous_cell = cell_of($a, $y, 'state') AND cell_id = cell_of($b, $y, 'state') ORDER BY trips"""
    stops = {"a": 1.5 * SIDE, "b": 2.5 * SIDE, "y": 2.5 * SIDE}
    assert con.execute(counts, stops).fetchall() == [(10, 0.25), (30, 0.75)]


@pytest.mark.parametrize("method", RIVALS)
def test_the_same_trips_give_the_same_answers(city, method):
    stpme_db.train_model(city, method=method)
    city.execute("CREATE TABLE shuffled AS FROM trips ORDER BY hash(trip_id); SET threads = 1")
    stpme_db.train_model(city, "shuffled", method=method, model="other")
    answers = """SELECT hash(trip_id, p, estimate_arrival(traj, model := $1))
        FROM live, predict_destination(traj, model := $1) AS p ORDER BY 1"""
    assert city.execute(answers, ["default"]).fetchall() == city.execute(answers, ["other"]).fetchall()
