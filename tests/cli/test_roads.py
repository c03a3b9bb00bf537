import csv
import json

import duckdb
import pytest
from command_line import stpme
from town import Town, drive, lattice

import stpme_db


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With edges.parquet, and logs.csv: one taxi in town and one far from it."""
    folder = tmp_path_factory.mktemp("roads")
    with duckdb.connect() as con:
        stpme_db.register(con)
        town = Town(con, lattice(8, 5))
        con.table("edges").write_parquet(str(folder / "edges.parquet"))
    lines = {"near": [(50, 0), (400, 0), (400, 750)], "far": [(9000, 0), (9900, 0)]}
    with (folder / "logs.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["object_id", "ts", "lon", "lat"])
        writer.writerows([name, *fix.values()] for name in lines for fix in town.traj(drive(lines[name], 10)))
    return folder


def table(*arguments, cwd):
    result = stpme(*arguments, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return list(csv.DictReader(result.stdout.splitlines()))


def test_load_train_and_match(folder):
    assert table("roads", "load", "a.duckdb", "edges.parquet", cwd=folder)[0]["edges"] == "67"
    table("load", "a.duckdb", "logs.csv", cwd=folder)
    assert table("roads", "train", "a.duckdb", cwd=folder)[0]["matched_trips"] == "1"

    far, *near = table("roads", "match", "a.duckdb", "logs.csv", cwd=folder)
    assert "no road is within" in far["problem"]
    assert [(row["object_id"], row["seq"], row["length_m"]) for row in near] == [
        ("near", str(seq), "200.0") for seq in range(1, 7)
    ]
    table("roads", "match", "a.duckdb", "logs.csv", "-o", "routes.geojson", cwd=folder)
    features = json.loads((folder / "routes.geojson").read_text())["features"]
    assert [feature["geometry"] and feature["geometry"]["type"] for feature in features] == [None, *["LineString"] * 6]


def test_a_mistake_is_one_line(folder):
    result = stpme("roads", "load", "b.duckdb", "logs.csv", cwd=folder)
    assert result.returncode == 1
    assert "is not an OpenStreetMap" in result.stderr.splitlines()[-1]
