"""The whole of the method stpme, against the plain implementation in tests/plain.py."""

import json
from zoneinfo import ZoneInfo

import plain
import pytest
from trips import dicts, rows, value

from stpme_db.demo.city import City

ZONE = ZoneInfo(City().timezone)
REGULAR = 100


@pytest.fixture
def twin(con):
    """Train both on the same trips; return the plain one's grids, and its counted trips as (trip, steps)."""
    con.from_arrow(City().trips(120, every_s=60)).create("trips")
    con.execute(f"CALL train_model('trips', method := 'stpme', cell_fixes := 40, regular_trips := {REGULAR})")
    trips = dicts(
        con, "FROM trips JOIN (SELECT trip_id::BIGINT AS trip_id, fingerprint FROM stpme_sequences) USING (trip_id)"
    )
    top = json.loads(value(con, "SELECT options FROM stpme_models"))["region_level"]
    states = plain.sigp([(fix["lon"], fix["lat"]) for trip in trips for fix in trip["traj"]], 8, 40, top, 16)
    ends = plain.sigp([(trip["traj"][-1]["lon"], trip["traj"][-1]["lat"]) for trip in trips], 8, 2, top, 15)
    grids = {"state": states, "destination": {cell: count for cell, count in ends.items() if count}}
    for trip in trips:
        trip["steps"] = plain.steps_of(states, trip["traj"], ZONE)
        trip["entropy"] = round(plain.lz_entropy(cell for cell, _, _ in trip["steps"]), 9)
    regular = sorted(trips, key=lambda trip: (trip["entropy"], trip["fingerprint"]))[:REGULAR]
    made = plain.synthesize([trip["steps"] for trip in regular])
    synthesized = [trip | {"steps": steps} for trip, steps in zip(regular, made, strict=True) if steps]
    return grids, top, trips, synthesized, regular + synthesized


def test_cells_sequences_and_synthesis(con, twin):
    grids, _, trips, synthesized, _ = twin
    for name, grid in grids.items():
        assert dict(rows(con, "SELECT cell_id, fixes FROM stpme_cells WHERE grid = ?", name)) == grid
    assert len(synthesized) > 20
    for table, expected in [("stpme_sequences", trips), ("stpme_synthesized", synthesized)]:
        stored = {int(row["trip_id"]): row for row in dicts(con, f"FROM {table}")}
        assert len(stored) == len(expected)
        for trip in expected:
            row, (cells, timeslots, entered_s) = stored[trip["trip_id"]], map(list, zip(*trip["steps"], strict=True))
            assert (row["cells"], row["timeslots"]) == (cells, timeslots)
            assert row["entered_s"] == pytest.approx(entered_s)
            assert row["entropy"] == pytest.approx(plain.lz_entropy(cells))


@pytest.mark.parametrize("function", ["predict_destination", "predict_next_cell"])
def test_probabilities(con, twin, function):
    grids, top, _, _, space = twin
    transitions, visits = [], []
    for trip in space:
        cells, end = [cell for cell, _, _ in trip["steps"]], plain.cell_in(grids["destination"], trip["traj"][-1])
        states = [
            (slot, previous, cell) for (cell, slot, _), previous in zip(trip["steps"], [None, *cells], strict=False)
        ]
        if function == "predict_next_cell":
            transitions += zip(states, cells[1:], strict=False)
            visits += [(cell, trip["object_id"]) for cell in cells]
        else:
            duration_s = (trip["traj"][-1]["ts"] - trip["traj"][0]["ts"]).total_seconds()
            transitions += [
                (state, end) for state, step in zip(states, trip["steps"], strict=True) if step[2] < duration_s
            ]
            visits.append((end, trip["object_id"]))
    grid = grids["state" if function == "predict_next_cell" else "destination"]
    weights = {cell: 1 / (1 + plain.entropy([user for at, user in visits if at == cell])) for cell in grid}
    common = max(
        level for level in range(12) if len({c >> 2 * (plain.level_of(c) - level) for c in grids["state"]}) == 1
    )

    queries = [trip["traj"][:size] for trip in City().trips(15, every_s=60, seed=1).to_pylist() for size in (1, 4)]
    queries += [trip["traj"][:3] for trip in space[:10]]
    for traj in (traj for traj in queries if plain.cell_in(grids["state"], traj[-1])):
        *_, (previous, _, _), (cell, slot, _) = [(None, 0, 0), *plain.steps_of(grids["state"], traj, ZONE)]
        expected = plain.probabilities(
            transitions, [at for at, _ in visits], weights, (slot, previous, cell), max(top, common)
        )
        if function == "predict_next_cell":
            staying = expected.pop(cell)
            expected = {to: chance / (1 - staying) for to, chance in expected.items()}
        answer = rows(con, f"SELECT cell_id, probability FROM {function}(?, k := NULL) ORDER BY rank", traj)
        assert dict(answer) == pytest.approx(expected)
        assert [chance for _, chance in answer] == pytest.approx(sorted(expected.values(), reverse=True))
