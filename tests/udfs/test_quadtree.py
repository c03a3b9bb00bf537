import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stpme_db.udfs.geo import distance_m
from stpme_db.udfs.grid import OUTSIDE, build_grid, locate, locate_from
from stpme_db.udfs.ordered import count_up_to, sort_pairs
from stpme_db.udfs.quadtree import ancestors, bounds, finest_cell, level_for, level_of
from stpme_db.udfs.region import in_region, region_around

positions = st.tuples(st.floats(-180, 180), st.floats(-90, 90))


def cell_at(lon, lat, level):
    return ancestors(np.array([finest_cell(lon, lat)]), level)


def test_ids_of_the_first_level():
    corners = [(-90.0, -45.0), (90.0, -45.0), (-90.0, 45.0), (90.0, 45.0)]
    assert [cell_at(*corner, 1)[0] for corner in corners] == [4, 5, 6, 7]


@given(positions, st.integers(0, 24))
def test_a_cell_holds_its_positions_and_its_id_suits_a_dashboard(position, level):
    cell = cell_at(*position, level)
    (west,), (south,), (east,), (north,) = bounds(cell).values()
    assert west - 1e-9 <= position[0] <= east + 1e-9
    assert south - 1e-9 <= position[1] <= north + 1e-9
    assert level_of(cell) == level
    assert cell < 2**53


@pytest.mark.parametrize("lat", [0.1, 37.8, -45.0, 70.0])
def test_cells_are_square_on_the_ground_and_near_the_size_asked_for(lat):
    (west,), (south,), (east,), (north,) = bounds(cell_at(10.0, lat, level_for(500, lat))).values()
    width_m = distance_m(west, lat, east, lat)
    assert width_m == pytest.approx(distance_m(west, south, west, north), rel=0.01)
    assert 500 / 1.42 < width_m < 500 * 1.42


@given(st.lists(st.tuples(positions, st.integers(1, 12)), min_size=1, max_size=20), positions)
def test_locate_agrees_with_trying_every_cell(wanted, stranger):
    cells = {int(cell_at(*position, level)[0]) for position, level in wanted}
    cells = np.array([cell for cell in cells if not any(cell >> 2 * up in cells for up in range(1, 13))])
    grid = build_grid(cells)
    for position in [stranger, *(position for position, _ in wanted)]:
        holders = [i for i, cell in enumerate(cells) if cell_at(*position, level_of(cell)) == cell]
        assert [locate(grid, *position)] == (holders or [OUTSIDE])
        assert {locate_from(grid, cell, *position) for cell in range(OUTSIDE, len(cells))} == {locate(grid, *position)}


@given(st.floats(-179, 179), st.floats(-89.9, 89.9), st.floats(-0.05, 0.05), st.floats(-0.05, 0.05))
def test_short_distances_are_those_on_the_sphere(lon, lat, east, north):
    lons, lats = np.radians([[lon, lon + east], [lat, lat + north]])
    chord = np.linalg.norm(np.diff([np.cos(lats) * np.cos(lons), np.cos(lats) * np.sin(lons), np.sin(lats)]))
    metres = 2 * 6_371_000 * np.arcsin(chord / 2)
    assert distance_m(lon, lat, lon + east, lat + north) == pytest.approx(metres, rel=1e-7, abs=1e-6)


def test_a_region_reaches_across_the_180th_meridian():
    region = region_around(cell_at(179.99, -17.0, 14), 10)
    assert len(region) == 9
    assert in_region(region, -179.9, -17.0)
    assert not in_region(region, -179.0, -17.0)
    assert not in_region(region, np.nan, -17.0)


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 99)), max_size=200), st.integers(-1, 10))
def test_sorting_and_searching_agree_with_python(pairs, key):
    keys, values = np.array(pairs, np.int64).reshape(-1, 2).T.copy()
    sort_pairs(keys, values)
    assert list(zip(keys, values, strict=True)) == sorted(pairs)
    assert count_up_to(keys, key) == sum(keys <= key)
