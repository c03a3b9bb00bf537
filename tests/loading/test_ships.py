"""AIS, the high seas and the date line."""

import pytest
from logs import Log, frame, load, trips_in, write_csv
from trips import rows


def test_ais_values_for_unknown_are_null_and_the_course_is_the_way_it_goes(con, tmp_path):
    motion = [(10, 90, 120), (102.3, 360, 511)] * 11
    fixes = [(*fix, *more) for fix, more in zip(Log(at=(-74.05, 40.6)).drive(10).fixes, motion, strict=False)]
    load(con, write_csv(tmp_path / "ais.csv", fixes, ["MMSI", "BaseDateTime", "LON", "LAT", "SOG", "COG", "Heading"]))
    stored = rows(con, "SELECT speed_mps, heading_deg FROM (SELECT unnest(traj[:2], recursive := true) FROM trips)")
    assert stored == [(pytest.approx(5.144, abs=0.001), 90), (None, None)]


def test_a_steady_voyage_at_sea_is_not_swapped(con):
    fixes = Log(at=(65, 15), every_s=60).drive(120, mps=6).fixes  # the other way round, it is in Sweden
    load(con, fixes)
    assert trips_in(con) == [(fixes, False)]


@pytest.mark.parametrize("at", [(179, -20), (-122.4, 37.7)])
def test_longitudes_may_run_to_360(con, at):
    fixes = Log(at=at, every_s=600).drive(300, mps=8).fixes
    assert load(con, frame(fixes, lon=[fix.lon % 360 for fix in fixes])) == {"kept": 31}
    assert [fix.lon for fix in trips_in(con)[0][0]] == pytest.approx([fix.lon for fix in fixes])


def test_a_lone_longitude_over_180_is_a_glitch(con):
    fixes = Log(at=(116.4, 39.9)).drive(10).fixes
    assert load(con, [*fixes, fixes[0]._replace(lon=255.3)]) == {"kept": 21, "position out of range": 1}
