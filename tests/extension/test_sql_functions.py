"""The functions that need no prediction."""

import math
from datetime import datetime

import duckdb
import pytest
from trips import MONDAY_NOON, TRAJ, rows, traj_of, value


@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS"])
def test_trajectory_orders_fixes_and_keeps_the_type_of_their_times(con, kind):
    con.execute(
        f"CREATE TABLE fixes AS SELECT make_timestamp(i * 1000000)::{kind} AS t, i AS x FROM unnest([3, 1, 2]) AS u (i)"
    )
    ((lons, same_type),) = rows(
        con,
        """SELECT [fix.lon for fix in traj], typeof(traj[1].ts) = typeof(t)
           FROM (SELECT trajectory(t, x, 5) AS traj, min(t) AS t FROM fixes)""",
    )
    assert lons == [1, 2, 3]
    assert same_type


@pytest.mark.parametrize(("share", "size"), [(0, 1), (0.29, 3), (0.3, 4), (0.7, 8), (1, 11)])
def test_trip_prefix_cuts_by_duration(con, share, size):
    traj = traj_of("abcdefghijk")
    assert value(con, "SELECT trip_prefix(?, ?)", traj, share) == traj[:size]


def test_trip_prefix_skips_bad_fixes_and_keeps_other_fields(con):
    a, b, c = (fix | {"speed_mps": 3.0} for fix in traj_of("abc"))
    trajectories = [[c, None, b | {"lon": math.nan}, a, b], None, [], [b, a]]
    answers = rows(con, "SELECT trip_prefix(unnest(?), 0.5)", trajectories)
    assert answers == [([a, b],), (None,), (None,), ([a],)]
    with pytest.raises(duckdb.Error, match="share must be from 0 to 1"):
        rows(con, "SELECT trip_prefix(?, 50)", [a])


def test_length_and_geometry(con):
    def along_the_equator(*lons):
        return [{"ts": datetime(2026, 1, day), "lon": lon, "lat": 0.0} for day, lon in enumerate(lons, 1)]

    sql = f"SELECT trajectory_length_m(t), trajectory_geometry(t)::VARCHAR FROM unnest(?::{TRAJ}[]) AS u (t)"
    assert rows(con, sql, [along_the_equator(179.5, -179.5)[::-1], [], along_the_equator(7.0), None]) == [
        (pytest.approx(111_195, abs=1), "LINESTRING (179.5 0, -179.5 0)"),
        (None, None),
        (0, "LINESTRING (7 0, 7 0)"),
        (None, None),
    ]
    assert value(con, "SELECT typeof(trajectory_geometry(?))", traj_of("ab")) == "GEOMETRY"


@pytest.mark.parametrize("grid", ["state", "destination"])
def test_cell_of_agrees_with_the_stored_bounds(trained, grid):
    sql = """SELECT count(*), count(*) FILTER (cell_id = cell_of(fix.lon, fix.lat, grid := $1))
             FROM (SELECT traj[-1] AS fix FROM trips) JOIN stpme_cells
             ON grid = $1 AND fix.lon BETWEEN min_lon AND max_lon AND fix.lat BETWEEN min_lat AND max_lat"""
    assert rows(trained, sql, grid) == [(2000, 2000)]


def test_cell_of_is_null_off_the_grid_and_refuses_an_unknown_grid(trained):
    sql = "SELECT cell_of(NULL, 52.5), cell_of(5.6, 'nan'), cell_of(100, 10), cell_of(5.6, 200), cell_sequence(NULL)"
    assert rows(trained, sql) == [(None,) * 5]
    assert value(trained, "SELECT cell_sequence(?)", [{"ts": MONDAY_NOON, "lon": 100, "lat": 10}]) == []
    with pytest.raises(duckdb.Error, match="no grid named 'hex'; its grids are destination, state"):
        rows(trained, "SELECT cell_of(5.6, 52.5, grid := 'hex')")
