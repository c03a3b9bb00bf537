"""What every method must do."""

import numpy as np
import pytest
from trips import create_trips, dicts, model_tables, rows, traj_of, value

import stpme_db
from stpme_db.demo.city import City
from stpme_db.destinations.methods import method_names

every_method = pytest.mark.parametrize("method", method_names())

METRES = """CREATE TEMP MACRO metres(a, b) AS 12742000 * asin(sqrt(sin(radians(b.lat - a.lat) / 2) ** 2
    + cos(radians(a.lat)) * cos(radians(b.lat)) * sin(radians(b.lon - a.lon) / 2) ** 2))"""


def score(con, trips):
    """How the default model does half way through these trips."""
    con.register("later", trips)
    return dicts(
        con,
        f"""{METRES.replace("CREATE", "CREATE OR REPLACE")};
        SELECT count(guess.lon) / count(*) AS coverage, avg(metres(guess, truth)) / avg(metres(here, truth)) AS miss,
            bool_and(here.ts <= guess.earliest AND guess.earliest <= guess.ts AND guess.ts <= guess.latest) AS in_order,
            bool_and(abs(guess.lon) <= 180) AS on_the_map
        FROM (SELECT trip_prefix(traj, 0.5) AS half, half[-1] AS here, traj[-1] AS truth,
                     estimate_arrival(half) AS guess FROM later)""",
    )[0]


@every_method
def test_probabilities_fall_with_rank_and_sum_to_one_over_cells_that_hold_their_points(city, method):
    stpme_db.train_model(city, method=method)
    ranked = dicts(
        city,
        """SELECT list(probability ORDER BY rank) AS chances, list(cell_id ORDER BY rank) AS cells,
                  bool_and(cell_of(lon, lat) = cell_id AND arrival_ts >= traj[-1].ts) AS sound
           FROM live, predict_destination(traj, k := NULL, object_id := object_id)
           WHERE problem IS NULL GROUP BY trip_id ORDER BY trip_id""",
    )
    best = "SELECT list(cell_id ORDER BY rank) FROM predict_destination_batch('live', k := 3) WHERE problem IS NULL"
    assert len(ranked) > 90
    for trip, (top,) in zip(ranked, rows(city, f"{best} GROUP BY trip_id ORDER BY trip_id"), strict=True):
        assert trip["sound"]
        assert sum(trip["chances"]) == pytest.approx(1, abs=1e-5)
        assert (np.diff(trip["chances"]) <= 1e-12).all()
        assert len(set(trip["cells"])) == len(trip["cells"])
        assert top == trip["cells"][:3]


@every_method
@pytest.mark.parametrize(
    "place",
    [City(180.0, -16.8, "Pacific/Fiji"), City(-70.65, -33.45, "America/Santiago"), City(19.0, 69.65, "Europe/Oslo")],
    ids=lambda place: place.timezone,
)
def test_a_model_works_anywhere_on_earth(con, method, place):
    summary = stpme_db.train_model(con, place.trips(1500), method=method)
    result = score(con, place.trips(200, seed=1))
    assert summary["timezone"] == place.timezone
    assert result["coverage"] > 0.9
    assert result["miss"] < 0.7
    assert result["in_order"]
    assert result["on_the_map"]


@every_method
def test_the_same_data_gives_the_same_model_whatever_the_row_order_or_thread_count(con, method):
    con.from_arrow(City().trips(5000, every_s=90)).create("generated")
    models = []
    for threads, order in [(1, "trip_id"), (4, "hash(trip_id)")]:
        con.execute(f"SET threads = {threads}; CREATE OR REPLACE TABLE trips AS FROM generated ORDER BY {order}")
        stpme_db.train_model(con, method=method)
        models.append(rows(con, "FROM stpme_models"))
    assert models[0] == models[1]  # its version is a hash of every table


@every_method
def test_ten_trips_are_enough(con, method):
    create_trips(con, ["abcd"] * 5 + ["ijkl"] * 5)
    stpme_db.train_model(con, method=method)
    for start, end in [("ab", "d"), ("ij", "l")]:
        (best,) = dicts(con, "FROM predict_destination(?, k := 1)", traj_of(start))
        assert (best["lon"], best["lat"]) == pytest.approx((traj_of(end)[0]["lon"], traj_of(end)[0]["lat"]), abs=0.005)


@every_method
@pytest.mark.parametrize("trips", [["ab"], ["aa", "aaa"]], ids=["one trip", "nothing moves"])
def test_the_least_data_still_gives_an_answer(con, method, trips):
    create_trips(con, trips)
    stpme_db.train_model(con, method=method)
    assert value(con, "SELECT sum(probability) FROM predict_destination(?)", traj_of("a")) == pytest.approx(1)
    assert value(con, "SELECT isfinite(estimate_arrival(?).radius_m)", traj_of("a"))
    assert value(con, "SELECT count(*) FROM predict_next_cell(?, k := 1)", traj_of("a")) == 1


def test_a_stray_fix_changes_no_cell(trained):
    before = model_tables(trained)["stpme_cells"]
    trained.execute("""UPDATE trips SET traj = traj || [{ts: traj[2].ts + INTERVAL 1 SECOND, lon: -40, lat: 30}]
                       WHERE trip_id = 7; CALL train_model('trips', method := 'stpme')""")
    assert model_tables(trained)["stpme_cells"] == before


@every_method
def test_two_cities_in_one_table(con, method):
    cities = [City(), City(151.2, -33.9, "Australia/Sydney")]
    con.register("north", cities[0].trips(1200))
    con.register("south", cities[1].trips(1000))
    con.execute("CREATE TABLE trips AS FROM north UNION ALL FROM south")
    stpme_db.train_model(con, method=method)
    assert all(score(con, place.trips(200, seed=1))["miss"] < 0.8 for place in cities)
    assert score(con, City(80.0, 10.0).trips(5))["coverage"] == 0
