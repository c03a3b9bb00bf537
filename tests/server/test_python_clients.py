import asyncio
import json
import math
import threading
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import asyncpg
import pandas as pd
import psycopg
import psycopg2
import pytest
import sqlalchemy
from psycopg.rows import dict_row
from server.served import ENDLESS, PREDICTIONS, error_of

import stpme_db

KINDS = {
    "flag": True,
    "small": -2,
    "whole": 3,
    "big": 2**53 + 1,
    "single": 0.5,
    "double": 0.1,
    "exact": Decimal("12.50"),
    "words": 'São "Paulo"',
    "bytes": b"\x00\xff",
    "day": date(1999, 12, 31),
    "clock": time(8, 30, 1, 500_000),
    "wall": datetime(2026, 3, 1, 8, 0, 0, 250_000),
    "instant": datetime(2026, 3, 1, 8, tzinfo=UTC),
    "span": timedelta(days=2, hours=3),
    "id": UUID(int=1),
    "document": {"a": [1]},
    "numbers": [1, None],
    "texts": ["a,b", "NULL", ""],
    "point": {"x": 1, "y": "z"},
    "shape": "POINT (1 2)",
}
BOTH_ROWS = [tuple(KINDS.values()), (False, *[None] * (len(KINDS) - 1))]
SCALARS = list(KINDS)[:15]
formats = pytest.mark.parametrize("binary", [False, True])


@formats
@pytest.mark.parametrize(
    "query",
    [
        PREDICTIONS,
        PREDICTIONS.replace(":=", "=>"),
        "SELECT rank, round(lon, 4) AS lon FROM live l, predict_destination(l.traj, object_id := l.object_id)",
        "SELECT object_id, estimate_arrival(traj).ts FROM live",
        "SELECT (estimate_arrival(traj)).lon FROM live l CROSS JOIN LATERAL predict_next_cell(l.traj, k => 1)",
        "FROM predict_destination_batch('live', k := 2)",
        "SELECT cell_sequence(traj), trajectory_length_m(traj), cell_of(traj[1].lon, traj[1].lat) FROM live",
    ],
)
def test_predictions_are_those_of_duckdb_itself(pg, city_file, query, binary):
    with stpme_db.connect(city_file, read_only=True) as con:
        expected = con.execute(query).fetchall()
    assert len(expected) >= 50
    assert sorted(pg.execute(query, binary=binary).fetchall(), key=repr_in_utc) == sorted(expected, key=repr_in_utc)


def repr_in_utc(row):
    return repr([value.timestamp() if isinstance(value, datetime) else value for value in row])


def test_a_trajectory_goes_out_and_comes_back_as_json(pg):
    ((trip, traj),) = pg.execute("SELECT trip_id, traj FROM live LIMIT 1")
    stored = pg.execute("SELECT p.* FROM live, predict_destination(traj) p WHERE trip_id = %s", [trip]).fetchall()
    assert len(stored) == 5
    for value in (json.dumps(traj), psycopg.types.json.Json(traj), psycopg.types.json.Jsonb(traj)):
        assert pg.execute("SELECT * FROM predict_destination(%s)", [value]).fetchall() == stored
    assert pg.execute(f"SELECT * FROM predict_destination('{json.dumps(traj)}')").fetchall() == stored
    look_alike = "SELECT 'predict_destination(''[1]'')' AS \"predict_destination('[2]')\""
    assert pg.cursor(row_factory=dict_row).execute(look_alike).fetchall() == [
        {"predict_destination('[2]')": "predict_destination('[1]')"}
    ]
    without_zone = json.dumps(traj).replace("+00", "")
    assert "needs its zone" in str(error_of(pg, "SELECT * FROM predict_destination(%s)", [without_zone]))


@formats
@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_every_type_as_a_result_and_as_a_parameter(pg, binary, zone):
    pg.execute(f"SET TIME ZONE '{zone}'")
    for _ in ("as Arrow", "as tuples"):
        assert pg.execute("SELECT * FROM kinds", binary=binary).fetchall() == BOTH_ROWS
    for name in [*SCALARS, "numbers", "texts"]:
        query = f'SELECT count(*) FROM kinds WHERE "{name}" = %{"b" if binary else "t"}'
        assert pg.execute(query, [KINDS[name]]).fetchone() == (1,), name


@formats
def test_odd_values(pg, binary):
    row = pg.execute(
        "SELECT 'inf'::float8, '-inf'::real, 'nan'::float8, '', '{}'::int[], NULL", binary=binary
    ).fetchone()
    assert (*row[:2], math.isnan(row[2]), *row[3:]) == (math.inf, -math.inf, True, "", [], None)
    lists = "SELECT [day], [instant, NULL], [span], [flag], [exact], [bytes], [double], [small] FROM kinds WHERE flag"
    names = ["day", "instant", "span", "flag", "exact", "bytes", "double", "small"]
    assert pg.execute(lists, binary=binary).fetchone() == tuple([KINDS[n]] + [None] * (n == "instant") for n in names)
    odd = "SELECT interval '-1 year -2 days -30:00:01.5', 1::hugeint, 1::ubigint, wall::timestamp_ns FROM kinds"
    assert pg.execute(odd, binary=binary).fetchone() == (-timedelta(367, 108_001.5), 1, 1, KINDS["wall"])
    assert pg.execute("SELECT 1 WHERE false", binary=binary).fetchall() == []
    many = pg.execute("SELECT i, nullif(i % 3, 0)::text FROM generate_series(1, 5000) i", binary=binary).fetchall()
    assert many == [(i, str(i % 3) if i % 3 else None) for i in range(1, 5001)]


@formats
def test_cursors_stream_side_by_side(server, binary):
    with server.connect(autocommit=False) as con, con.cursor("a", binary=binary) as a, con.cursor("B b") as b:
        a.execute("SELECT i FROM generate_series(1, %s) i", [10**12])
        b.execute("SELECT i FROM generate_series(1, 5) i")
        assert a.fetchmany(2) == b.fetchmany(2) == [(1,), (2,)]
        assert con.execute("SELECT 7").fetchone() == (7,)
        assert a.fetchmany(3000)[-1] == (3002,)
        b.scroll(1)
        assert b.fetchall() == [(4,), (5,)]
        assert b.fetchall() == []


def test_a_cursor_ends_with_its_transaction_unless_held(pg):
    pg.execute("BEGIN; DECLARE a CURSOR FOR SELECT 1; DECLARE b CURSOR WITH HOLD FOR SELECT ';'; COMMIT")
    assert error_of(pg, "FETCH a").sqlstate == "34000"
    assert pg.execute("FETCH ALL FROM b").fetchall() == [(";",)]
    assert error_of(pg, "FETCH BACKWARD 1 FROM b").sqlstate == "0A000"


@pytest.mark.parametrize("last", [1, 3_000_000])
def test_a_cursor_that_fails_is_gone(pg, last):
    pg.execute(f"DECLARE c CURSOR WITH HOLD FOR SELECT 1 / (i - {last}) FROM generate_series(1, {last}) i")
    assert error_of(pg, "MOVE ALL IN c").sqlstate == "22012"
    assert error_of(pg, "FETCH c").sqlstate == "34000"


def test_cancelling_stops_only_the_query(pg):
    timer = threading.Timer(0.3, pg.cancel_safe)
    timer.start()
    error = error_of(pg, ENDLESS)
    timer.join()
    assert (error.sqlstate, "user request" in str(error)) == ("57014", True)
    assert pg.execute("SELECT 1").fetchone() == (1,)


def test_a_mistaken_call_says_what_to_do(pg):
    error = error_of(pg, PREDICTIONS.replace("k := 3", "model := 'other'"))
    assert (error.sqlstate, str(error)[:22]) == ("22023", "no model named 'other'")


def test_psycopg2(server):
    with closing(psycopg2.connect(**server.login)) as con, con.cursor() as cursor, con.cursor("named") as named:
        for name in SCALARS[:-1]:
            cursor.execute(f'SELECT "{name}" FROM kinds WHERE "{name}" = %s', [KINDS[name]])
            ((value,),) = cursor.fetchall()
            assert (bytes(value) if name == "bytes" else value) == KINDS[name]
        cursor.execute("SELECT count(*) FROM kinds WHERE whole = ANY(%s) AND whole <> ALL(%s)", [[3, 4], []])
        assert cursor.fetchone() == (1,)
        named.itersize = 40
        named.execute(PREDICTIONS)
        assert len(list(named)) == 150


def test_asyncpg(server):
    async def check():
        async with asyncpg.create_pool(**server.login, min_size=1) as pool, pool.acquire() as con:
            await con.set_type_codec("json", encoder=json.dumps, decoder=json.loads, schema="pg_catalog")
            assert list(map(tuple, await con.fetch("SELECT * FROM kinds"))) == BOTH_ROWS
            for name in SCALARS:  # asyncpg leaves the types of parameters to the server
                assert await con.fetchval(f'SELECT count(*) FROM kinds WHERE "{name}" = $1', KINDS[name]) == 1, name
                assert await con.fetchval(f'SELECT flag FROM kinds WHERE "{name}" = ANY($1)', [KINDS[name]]), name
            assert tuple(await con.fetchrow("SELECT $1, $2::int + 1 LIMIT $3", "a", 1, 5)) == ("a", 2)
            sums = "SELECT round(double / $1)::text, instant - $2::timestamptz FROM kinds WHERE flag"
            assert tuple(await con.fetchrow(sums, 0.05, KINDS["instant"])) == ("2", timedelta(0))
            traj = await con.fetchval("SELECT traj FROM live")
            query = "SELECT * FROM predict_destination($1, k => $2, model => $3)"
            assert [row["rank"] for row in await con.fetch(query, traj, 2, "default")] == [1, 2]
            async with con.transaction():
                assert len([row async for row in con.cursor(PREDICTIONS, prefetch=40)]) == 150
            with pytest.raises(TimeoutError):
                await con.fetch(ENDLESS, timeout=0.2)
            assert await con.fetchval("SELECT 'infinity'::timestamp") == datetime.max
            assert await con.fetchval("SELECT '-infinity'::date") == date.min

    asyncio.run(check())


@pytest.fixture(params=["psycopg", "psycopg2"])
def engine(server, request):
    engine = sqlalchemy.create_engine(f"postgresql+{request.param}://", connect_args=server.login)
    yield engine
    engine.dispose()


def test_sqlalchemy_reflects_tables_and_views(engine):
    inspector = sqlalchemy.inspect(engine)
    assert inspector.get_schema_names() == ["information_schema", "other place", "public"]
    assert {"kinds", "live", "stpme_cells"} <= set(inspector.get_table_names())
    assert inspector.get_view_names("other place") == ['Odd; "name']
    tables = sqlalchemy.MetaData()
    tables.reflect(engine, views=True)
    kinds = tables.tables["kinds"]
    types = "BOOLEAN SMALLINT INTEGER BIGINT REAL DOUBLE_PRECISION NUMERIC TEXT BYTEA DATE TIME TIMESTAMP TIMESTAMP"
    types += " INTERVAL UUID JSON ARRAY ARRAY JSON TEXT"
    assert [type(column.type).__name__ for column in kinds.c] == types.split()
    assert (kinds.comment, kinds.c.big.comment, kinds.c.flag.nullable) == ("One of each.", "Past 2^53.", False)
    assert (kinds.c.exact.type.precision, kinds.c.exact.type.scale) == (9, 2)
    odd = sqlalchemy.Table('Odd; "name', tables, schema="other place", autoload_with=engine)
    with engine.connect() as con:
        assert con.execute(kinds.select().order_by(kinds.c.flag.desc())).all() == BOTH_ROWS
        assert con.execute(odd.select()).mappings().all() == [{"One": 1}]


def test_pandas(engine):
    frame = pd.read_sql(PREDICTIONS, engine)
    assert (len(frame), frame["rank"].dtype, str(frame["arrival_ts"].dt.tz)) == (150, "int64", "UTC")
    assert len(pd.read_sql_table("live", engine, schema="public")) == 50
