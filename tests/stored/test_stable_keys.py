"""Nothing that is stored depends on DuckDB's `hash`, on the time zone, or on how Arrow lays out a column."""

import duckdb
import pytest
from stored_answers import METHODS, OTHER_HASH, contents
from trips import rows, value

import stpme_db
from stpme_db.destinations import tables
from stpme_db.destinations.methods import matching

VALUES = [
    "7",
    "0.1::DOUBLE",
    "'LINESTRING (5 52, 6 53)'",
    "[{ts: TIMESTAMPTZ '2026-06-01 12:00:00Z', lon: 5.5::DOUBLE, lat: NULL::DOUBLE}]",
    "1, NULL, true",
]
DIGESTS = [3595544800446187243, 8940193326474761534, 1714304283942037230, 2698943616730353849, 3110069938357814242]


def test_digests_never_change(con):
    assert [value(con, f"SELECT stpme_digest({values})") for values in VALUES] == DIGESTS


@pytest.mark.parametrize(
    "column",
    [
        "i",
        "i::HUGEINT",
        "i / 7",
        "i::DECIMAL(9, 2)",
        "repeat('a', i)",
        "i::VARCHAR::BLOB",
        "md5(i::VARCHAR)::UUID",
        "DATE '2026-01-01' + i::INT",
        "to_timestamp(i)",
        "to_seconds(i)",
        "range(i)",
        "[[i], [], NULL]",
        "array_value(1, i)",
        "{a: 'x', b: [{c: i}]}",
        "MAP {'a': i}",
        "union_value(a := i)",
        "to_json(i)",
        "('POINT (1 ' || i || ')')::GEOMETRY",
    ],
)
def test_a_digest_tells_values_of_any_type_apart_under_any_settings(con, column):
    con.execute(f"CREATE TABLE t AS SELECT i, {column} AS v FROM range(50) AS r(i); UPDATE t SET v = NULL WHERE i = 29")
    sql = "SELECT stpme_digest(v) FROM t WHERE i >= ? ORDER BY i"
    usual = rows(con, sql, 0)
    assert len(set(usual)) == 50
    con.execute("""SET TimeZone = 'Asia/Tokyo'; SET arrow_output_version = '1.4'; SET arrow_large_buffer_size = true;
                   SET arrow_output_list_view = true; SET produce_arrow_string_view = true""")
    assert rows(con, sql, 20) == usual[20:]


def build(con, loads):
    """Everything that a database stores, and the answers of a model whose counts are thinned."""
    for table, arguments in loads.items():
        rows(con, f"CALL load_trips({arguments}, table_name := '{table}')")
    for method in ("stpme_plus", *METHODS):
        stpme_db.train_model(con, "cabs", model=method, method=method)
        stpme_db.update_model(con, "ferries", model=method)
    stored = contents(con)
    con.execute("UPDATE stpme_models SET version = hash(version) >> 1")  # so that each database reads its own model
    return stored, rows(con, "SELECT estimate_arrival(traj[:3], model := 'stpme') FROM cabs ORDER BY trip_id")


def test_another_hash_and_time_zone_change_nothing_stored(files, record, con, monkeypatch):
    for module in (tables, matching):
        monkeypatch.setattr(module, "MOST_STEPS", 500)
    with duckdb.connect() as later:
        stpme_db.register(later)
        later.execute(f"{OTHER_HASH}; SET GLOBAL TimeZone = 'Asia/Tokyo'")
        assert value(later.cursor(), "SELECT hash(1, 2)") != value(con, "SELECT hash(1, 2)")
        assert build(later, record["loads"]) == build(con, record["loads"])


@pytest.mark.parametrize("table", ["lines", "tracks"])
def test_trips_keep_their_generated_ids_when_more_are_loaded(stored, table):
    """The source is a table in another form than the file was, with the stored trips and one more."""
    before = rows(stored, f"SELECT trip_id, traj FROM {table}")
    stored.execute(f"""CREATE TABLE again AS SELECT object_id, traj FROM {table}
                       UNION ALL (SELECT object_id, traj FROM later_taxis LIMIT 1)""")
    for _ in range(2):
        stpme_db.load_trips(stored, "again", table_name=table)
        after = rows(stored, f"SELECT trip_id, traj FROM {table}")
        assert len(after) == len(before) + 1
        assert all(trip in after for trip in before)
