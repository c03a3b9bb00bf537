"""The report and the notebook's drawing, in a real browser."""

import shutil

import pytest
from command_line import stpme
from playwright.sync_api import sync_playwright
from trips import MONDAY_NOON, create_trips, model_tables, value

import stpme_db
from stpme_db.demo.city import City

MARKUP = "</script><img src=x onerror=window.ran=1> $$x$$ {{ 7 * 7 }}"
MODEL = "Bokeh.documents[0].get_model_by_name({!r})"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser):
    """Open a file offline. Any error in the page, or request from it, fails the test."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))

    def open_file(file):
        page.goto(file.as_uri())
        page.frames[-1].wait_for_function("window.Bokeh?.documents[0]?.is_idle")
        return page

    yield open_file
    page.close()
    assert faults == []


def data_of(page, source, column):
    return page.evaluate(f"Array.from({MODEL.format(source)}.data.{column})")


def slide(page, slider, key):
    page.locator(f".bk-Slider:has-text('{slider}') .noUi-handle").press(key)


def test_dragging_the_share_moves_the_prediction_to_what_sql_says(trained, show, tmp_path):
    trained.from_arrow(City().trips(300, seed=1)).create("later")
    stpme_db.report(trained, tmp_path / "report.html", "later")
    page = show(tmp_path / "report.html")
    assert "The model was not trained on them" in page.inner_text("body")
    mean_miss_km = stpme_db.evaluate_model(trained, "later")[-1]["mean_miss_km"]
    assert page.locator(".tiles b").first.inner_text() == f"{mean_miss_km:.2f} km"

    half_way, end = data_of(page, "driven", "x"), data_of(page, "end", "x")
    slide(page, "Per cent completed", "End")
    fixes = len(data_of(page, "driven", "x"))
    assert fixes > len(half_way)
    assert data_of(page, "end", "x") == end
    said = """SELECT list(format('{:.0f}%', 100 * probability) ORDER BY rank) FROM later, predict_destination(traj[:$1])
              WHERE round(radians(traj[-1].lon) * 6378137) = $2 AND round(radians(traj[1].lon) * 6378137) = $3"""
    assert data_of(page, "cells", "label") == value(trained, said, fixes, end[0], half_way[0])
    page.get_by_label("Trip").select_option(index=3)
    assert data_of(page, "end", "x") != end


def test_the_timeslot_slider_shows_the_stored_visits(trained, show, tmp_path):
    stpme_db.report(trained, tmp_path / "report.html", False)
    page, visits = show(tmp_path / "report.html"), "SELECT sum(visits) FROM stpme_visits WHERE grid = 'state'"
    assert sum(data_of(page, "grid", "visits")) == value(trained, visits)
    slide(page, "Timeslot", "End")
    assert page.get_by_text("weekends 22:00 to 24:00").first.is_visible()
    assert sum(data_of(page, "grid", "visits")) == value(trained, f"{visits} AND timeslot = 23")
    page.get_by_role("button", name="Entropy").click()
    assert page.evaluate(f"{MODEL.format('timeslot')}.disabled")


def test_road_speeds_change_with_the_hour(trained, show, tmp_path):
    stpme_db.load_roads(trained, City().streets())
    stpme_db.train_road_model(trained, max_fixes=10_000)
    stpme_db.report(trained, tmp_path / "report.html", False)
    page = show(tmp_path / "report.html")
    in_the_rush = data_of(page, "roads", "kmh")
    page.get_by_role("button", name="13:00").click()
    assert len(in_the_rush) >= len(City().streets())
    assert sum(data_of(page, "roads", "kmh")) > 1.1 * sum(in_the_rush)


def test_names_stay_text_and_a_holdout_leaves_the_model_alone(city, show, tmp_path):
    city.execute("UPDATE trips SET object_id = ? || trip_id % 5", [MARKUP])
    stpme_db.train_model(city, model=MARKUP)
    before = model_tables(city, MARKUP)
    stpme_db.report(city, tmp_path / "report.html", model=MARKUP)
    page = show(tmp_path / "report.html")
    assert MARKUP in page.inner_text("p")
    assert MARKUP in page.get_by_label("Trip").inner_text()
    assert "the latest 20%" in page.inner_text("body")
    assert page.evaluate("window.ran") is None
    assert model_tables(city, MARKUP) == before


@pytest.mark.parametrize("trips", [["abc"] * 5 + ["efg"] * 5, ["aa"] * 5], ids=["ten trips", "nothing moves"])
def test_the_command_reports_on_the_least_data(show, tmp_path, trips):
    with stpme_db.connect(tmp_path / "small.duckdb") as con:
        create_trips(con, [(trip, None, MONDAY_NOON.replace(hour=i)) for i, trip in enumerate(trips)])
        stpme_db.train_model(con, timeslots=0)
    result = stpme("report", "small.duckdb", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert f"learnt from {len(trips)} trips" in show(tmp_path / "report.html").inner_text("p")
    assert "must end in .html" in stpme("report", "small.duckdb", "-o", "small.duckdb", cwd=tmp_path).stderr


def test_a_notebook_draws_a_trip_in_one_piece_across_the_180th_meridian(con, show, tmp_path):
    trips = City(180.0, -16.8, "Pacific/Fiji").trips(500)
    stpme_db.train_model(con, trips, method="stpme")
    traj = next(traj for traj in trips["traj"].to_pylist() if traj[0]["lon"] * traj[-1]["lon"] < 0)
    (tmp_path / "cell.html").write_text(stpme_db.draw(con, traj, k=3)._repr_html_(), encoding="utf-8")
    frame = show(tmp_path / "cell.html").frames[-1]
    x = data_of(frame, "driven", "x")
    assert max(x) - min(x) < 15_000
    assert len(data_of(frame, "cells", "label")) == 3
    assert frame.get_by_text("the model expects it to end at").is_visible()
    with pytest.raises(stpme_db.UsageError, match="nothing to draw"):
        stpme_db.draw(con, [])
