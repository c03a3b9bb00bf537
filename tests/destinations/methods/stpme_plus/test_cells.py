"""Destination cells follow how the ends cluster."""

import duckdb
import numpy as np
import pytest
from fleets import MONDAY_S, degrees, trips_table
from trips import rows, value

import stpme_db

WIDTHS = """SELECT DISTINCT round((max_lat - min_lat) * 111195, -1) FROM stpme_cells WHERE grid = 'destination'"""


def trips_to(ends):
    """From 20 km away."""
    seconds = MONDAY_S + 900 * np.arange(len(ends))[:, None] + np.arange(4) * 600
    return trips_table([1] * len(ends), seconds, np.linspace([-20_000, 0], ends, 4, axis=1))


def cells_of(con, points):
    return [value(con, "SELECT cell_of(?, ?)", *point) for point in degrees(points).T.tolist()]


def test_terminals_close_together_each_get_a_small_cell(con):
    terminals = np.array([[70, 80], [670, 80], [380, 690]])
    ends = np.tile(terminals, (100, 1)) + np.random.default_rng(0).normal(0, 12, (300, 2))
    summary = stpme_db.train_model(con, trips_to(ends))
    assert len(set(cells_of(con, terminals)) - {None}) == 3
    assert summary["destination_cells"] <= 5
    assert summary["destination_cell_m"] < 320


@pytest.mark.parametrize("scatter", ["normal", "uniform"])
def test_ends_that_are_merely_scattered_are_not_cut_finer(con, scatter):
    random = np.random.default_rng(0)
    ends = random.normal(2000, 400, (1000, 2)) if scatter == "normal" else random.uniform(1000, 3000, (1000, 2))
    summary = stpme_db.train_model(con, trips_to(ends))
    assert summary["destination_cells"] <= 6
    assert summary["destination_cell_m"] > 2000


@pytest.mark.parametrize("method", ["stpme_plus", "markov2"])
def test_an_option_sets_the_size(city, method):
    summary = stpme_db.train_model(city, method=method, cell_m=200)
    assert rows(city, WIDTHS) == [(190,)]
    assert summary["destination_cell_m"] == pytest.approx(186, abs=1)
    total = "SELECT sum(probability) FROM (FROM live LIMIT 1), predict_destination(traj, k := NULL)"
    assert value(city, total) == pytest.approx(1, abs=1e-4)


def test_too_many_cells_are_refused_and_so_are_two_sizes(con):
    trips = trips_to(np.random.default_rng(0).uniform(0, 9000, (21_000, 2)))
    with pytest.raises(duckdb.Error, match=r"20,\d+ destination cells, and the limit is 20,000; raise cell_m"):
        stpme_db.train_model(con, trips, cell_m=10)
    with pytest.raises(duckdb.Error, match="give only one"):
        stpme_db.train_model(con, trips[:50], cell_m=500, grid="uniform")
