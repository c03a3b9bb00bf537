import os
from pathlib import Path

import duckdb
import pytest
from hypothesis import settings

import stpme_db
from stpme_db.demo.city import City

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """.ci/run provides all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("STPME_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the benchmark data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def city_trips():
    return City().trips(2000)


@pytest.fixture
def con():
    """A DuckDB connection of the user's own, with the functions registered and nothing in it."""
    with duckdb.connect() as con:
        stpme_db.register(con)
        yield con


@pytest.fixture
def city(con, city_trips):
    """`con` with the tables trips, and live: 100 of them, cut half way."""
    con.from_arrow(city_trips).create("trips")
    con.execute("CREATE TABLE live AS SELECT trip_id, object_id, trip_prefix(traj, 0.5) AS traj FROM trips LIMIT 100")
    return con


@pytest.fixture
def trained(city):
    """`city` with a model named default, of the method that trains quickest."""
    city.execute("CALL train_model('trips', method := 'stpme')")
    return city
