import gzip

import duckdb
import pytest
from town import Town, lattice
from trips import MONDAY_NOON, dicts, rows, value

import stpme_db

# Node 10x + y is at x hundredths of a degree east and y north, about a kilometre apart.
NODES = [10 * x + y for x in range(1, 5) for y in range(1, 5)]
CROSS = {1: ([12, 22, 32], {}), 2: ([21, 22], {}), 3: ([22, 23], {}), 4: ([32, 33, 23], {})}


def osm(ways, relations="", nodes=NODES, nodes_first=True):
    points = "".join(f'<node id="{n}" version="1" lon="{n // 10 / 100}" lat="{7 + n % 10 / 100}"/>' for n in nodes)
    lines = "".join(
        f'<way id="{way}" version="1">'
        + "".join(f'<nd ref="{ref}"/>' for ref in refs)
        + "".join(f'<tag k="{k}" v="{v}"/>' for k, v in ({"highway": "residential"} | tags).items())
        + "</way>"
        for way, (refs, tags) in ways.items()
    )
    body = points + lines if nodes_first else lines + points
    return f'<?xml version="1.0" encoding="UTF-8"?><osm version="0.6">{body}{relations}</osm>'


def restriction(kind, from_way, to_way, more=""):
    return (
        f'<relation id="1" version="1"><member type="way" ref="{from_way}" role="from"/>'
        f'<member type="node" ref="22" role="via"/><member type="way" ref="{to_way}" role="to"/>'
        f'<tag k="type" v="restriction"/><tag k="restriction" v="{kind}"/>{more}</relation>'
    )


@pytest.fixture
def load(con, tmp_path):
    def load(text, name="city.osm"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
        return stpme_db.load_roads(con, tmp_path / name)

    return load


def edges(con, columns="source, target"):
    return rows(con, f"SELECT {columns} FROM stpme_road_edges ORDER BY edge_id")


@pytest.mark.parametrize(("name", "nodes_first"), [("a.osm", True), ("A.XML", False), ("a b's.osm.gz", True)])
def test_ways_are_cut_at_junctions(con, load, name, nodes_first):
    summary = load(osm(CROSS, nodes_first=nodes_first), name)
    assert (summary["edges"], summary["nodes"], summary["timezone"]) == (5, 5, "Africa/Accra")
    assert edges(con, "edge_id, source, target") == [
        (10001, 12, 22), (10002, 22, 32), (20001, 21, 22), (30001, 22, 23), (40001, 32, 23)
    ]  # fmt: skip
    assert edges(con, "geometry::VARCHAR, round(length_m)")[-1] == (
        "LINESTRING (0.03 7.02, 0.03 7.03, 0.02 7.03)",
        2216,
    )


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({}, (11, False)),
        ({"oneway": "yes"}, (11, True)),
        ({"oneway": "-1"}, (12, True)),
        ({"oneway": "reversible"}, (11, False)),
        ({"junction": "roundabout"}, (11, True)),
        ({"highway": "motorway"}, (11, True)),
        ({"highway": "motorway", "oneway": "no"}, (11, False)),
        ({"access": "no", "motor_vehicle": "yes"}, (11, False)),
        ({"access": "destination"}, (11, False)),
        ({"access": "no", "taxi": "yes"}, (11, False)),
        ({"access": "private"}, None),
        ({"motorcar": "no"}, None),
        ({"highway": "footway"}, None),
        ({"highway": "service", "area": "yes"}, None),
    ],
)
def test_who_may_drive_and_which_way(con, load, tags, expected):
    load(osm({1: ([11, 12], tags), 2: ([31, 32], {})}))
    assert edges(con, "source, oneway")[:-1] == ([expected] if expected else [])


def test_limits_lanes_and_names(con, load):
    limits = ["50", "30 mph", "25mph", "60 km/h", "DE:urban", "40;60", "none", "signals"]
    load(
        osm(
            {
                i: ([11, 12], {"maxspeed": limit, "lanes": "2;3", "name": "Rua 100%, São=João"})
                for i, limit in enumerate(limits, 1)
            }
        )
    )
    assert [kmh for (kmh,) in edges(con, "round(limit_kmh)")] == [50, 48, 40, 60, 50, 40, None, None]
    assert edges(con, "lanes, name, road_class, round(speed_mps, 1)")[0] == (
        2,
        "Rua 100%, São=João",
        "residential",
        11.1,
    )


def test_a_way_that_leaves_the_extract_keeps_its_parts(con, load):
    load(osm({1: ([99, 11, 12, 98, 13, 14, 24], {})}))
    assert edges(con) == [(11, 12), (13, 24)]


@pytest.mark.parametrize(
    ("relation", "forbidden", "route"),
    [
        ("", 0, [10001, 30001]),
        (restriction("no_left_turn", 1, 3, '<tag k="except" v="bus;motorcar"/>'), 0, [10001, 30001]),
        (restriction("no_u_turn", 1, 1), 2, [10001, 30001]),
        (restriction("no_left_turn", 1, 3), 2, None),
        (restriction("only_straight_on", 1, 1), 6, None),
    ],
)
def test_turn_restrictions_are_obeyed(con, load, relation, forbidden, route):
    assert load(osm(CROSS, relation))["forbidden_turns"] == forbidden
    traj = "[{ts: $1, lon: 0.015, lat: 7.02}, {ts: $1 + INTERVAL 8 MINUTE, lon: 0.02, lat: 7.025}]"
    (driven,) = rows(con, f"SELECT list(edge_id ORDER BY seq) FROM match_route({traj})", MONDAY_NOON)[0]
    assert driven == route if route else len(driven) > 2


def test_tiles_that_overlap_load_as_one(con, tmp_path):
    (tmp_path / "a.osm").write_text(osm(CROSS, nodes=[12, 21, 22]))
    (tmp_path / "b.osm").write_text(osm(CROSS))
    assert stpme_db.load_roads(con, tmp_path / "*.osm")["edges"] == 5


def test_a_real_extract_loads(con, shared):
    summary = stpme_db.load_roads(con, shared / "data/roads/porto.osm.pbf")
    assert summary["edges"] > 10_000 and summary["timezone"] == "Europe/Lisbon"


@pytest.mark.parametrize(
    ("text", "cause"), [("a,b\n1,2", "not an OpenStreetMap"), (osm({1: ([11, 12], {"highway": "path"})}), "no road")]
)
def test_a_file_without_roads_is_refused_and_the_old_network_stays(con, load, text, cause):
    load(osm(CROSS))
    with pytest.raises(duckdb.Error, match=cause):
        load(text)
    with pytest.raises(duckdb.Error, match="matches no file"):
        stpme_db.load_roads(con, "missing.osm.pbf")
    assert len(edges(con)) == 5


@pytest.mark.parametrize(
    "geometry",
    [
        "'LINESTRING (1 7, 1 7.01)'",
        "'LINESTRING (1 7, 1 7.01)'::GEOMETRY('OGC:CRS84')",
        "ST_AsWKB('LINESTRING (1 7, 1 7.01)'::GEOMETRY)",
        "'LINESTRING Z (1 7 30, 1 7.01 40)'::GEOMETRY",
        "'MULTILINESTRING ((1 7, 1 7.01))'::GEOMETRY",
    ],
)
def test_a_table_needs_only_ids_and_a_line_in_any_form(con, geometry):
    con.execute(f"CREATE TEMP VIEW mine AS SELECT 5 AS Edge_ID, 1 AS source, 2 AS target, {geometry} AS geometry")
    stpme_db.load_roads(con, "mine")
    assert edges(con, "edge_id, oneway, round(length_m), geometry::VARCHAR") == [
        (5, False, 1112, "LINESTRING (1 7, 1 7.01)")
    ]


def test_unusable_rows_are_counted(con):
    lines = ["LINESTRING (1 7, 1 8)", None, "POINT (1 7)", "LINESTRING EMPTY", "LINESTRING (500000 7, 1 8)"]
    con.execute(
        "CREATE TABLE t AS SELECT *, 1 source, 2 target FROM unnest(?) WITH ORDINALITY t(geometry, edge_id)",
        [lines],
    )
    summary = stpme_db.load_roads(con, "t")
    assert (summary["edges"], summary["skipped_edges"]) == (1, 4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("EXCLUDE (target)", "this has no target"),
        ("REPLACE (1 AS edge_id)", "edge_id 1 is on more than one row"),
        ("REPLACE ('e' || edge_id AS edge_id)", "whole numbers"),
        ("REPLACE (0 AS source)", "edges meet at node 0"),
        ("REPLACE ('LINESTRING (500000 4000000, 500100 4000000)' AS geometry)", "in degrees"),
    ],
)
def test_a_wrong_table_is_refused(con, change, cause):
    Town(con, lattice(9, 9))
    con.execute(f"CREATE VIEW wrong AS SELECT * {change} FROM edges")
    with pytest.raises(duckdb.Error, match=cause):
        stpme_db.load_roads(con, "wrong")


def test_networks_live_side_by_side_and_are_dropped_by_name(town):
    town.con.execute("CREATE VIEW few AS FROM edges LIMIT 3; CALL load_roads('few', model := 'small')").fetchall()
    assert dicts(town.con, "CALL drop_model('default')") == [{"model": "default", "part": "roads"}]
    assert value(town.con, "SELECT count(*) FROM stpme_road_edges") == 3
    assert value(town.con, "SELECT edge_id FROM match_route(?, model := 'small')", town.traj([(0, 100, 0)])) == 0
