from concurrent.futures import ThreadPoolExecutor

import dbapi20
import pandas as pd
import polars as pl
import pytest
from trips import rows, value

import stpme_db
from stpme_db.extension.registration import session_of

QUERY = "SELECT trip_id, p.* FROM trips, predict_destination(traj[:3], k := ?) AS p ORDER BY ALL"


class TestCompliance(dbapi20.DatabaseAPI20Test):
    driver = stpme_db

    def test_nextset(self):
        assert not hasattr(self._connect().cursor(), "nextset")  # optional, and a statement has one result

    def test_setoutputsize(self):
        cursor = self._connect().cursor()
        cursor.setoutputsize(1, 0)
        assert cursor.execute("SELECT repeat('x', 5000)").fetchone() == ("x" * 5000,)


@pytest.fixture
def db(city_trips):
    with stpme_db.connect() as con:
        con.register("generated", city_trips)
        con.execute("CREATE TABLE trips AS FROM generated; CALL train_model('trips', method := 'stpme')")
        yield con


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_data_frames_and_arrow(db):
    expected = [row[2] for row in rows(db, QUERY, 2)]
    frames = [
        pd.read_sql(QUERY, db, params=[2]),
        pd.concat(pd.read_sql(QUERY, db, params=[2], chunksize=1500)),
        pl.read_database(QUERY, db, execute_options={"parameters": [2]}),
        db.execute(QUERY, [2]).df(),
        db.execute(QUERY, [2]).pl(),
        db.execute(QUERY, [2]).to_arrow_table().to_pydict(),
    ]
    assert len(expected) == 4000
    assert all(list(frame["cell_id"]) == expected for frame in frames)


def test_threads_share_a_connection(db):
    expected = rows(db, QUERY, 3)
    cursors = [db.cursor() for _ in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda cursor: cursor.execute(QUERY, [3]).fetchall() == expected, cursors))


def test_cursors_of_a_thread_share_temp_tables_and_keep_their_own_results():
    with stpme_db.connect() as con:
        con.execute(
            "CREATE TEMP TABLE t AS SELECT i, i::HUGEINT AS big, uuid() AS u, now() AS i_1 FROM range(5000) AS r (i)"
        )
        expected = rows(con, "SELECT *, i FROM t")
        first, second = con.execute("SELECT *, i FROM t"), con.execute("FROM t LIMIT 1")
        assert first.fetchmany(3) == expected[:3]
        assert len(second.fetchall()) == 1
        con.commit()
        assert repr(list(first)) == repr(expected[3:])
        assert (second.fetchone(), second.fetchall(), second.df().shape) == (None, [], (0, 4))


def test_statements_commit_by_themselves_unless_begun(tmp_path):
    with stpme_db.connect(tmp_path / "t.duckdb") as con:
        con.execute("CREATE TABLE t AS SELECT 1 AS i")
        con.rollback()
        for end, i in [(con.rollback, 2), (con.commit, 3), (con.close, 4)]:
            con.execute("BEGIN")
            assert con.cursor().execute("INSERT INTO t VALUES (?)", [i]).rowcount == 1
            end()
    with stpme_db.connect(tmp_path / "t.duckdb", read_only=True) as con:
        assert rows(con, "FROM t") == [(1,), (3,)]
        assert value(con, 'SELECT count(*) AS "Count" FROM t') == 2


def test_ctrl_c_during_a_query_within_a_call_is_an_interrupt(db):
    def interrupted(*_):
        raise RuntimeError("Query interrupted")  # as DuckDB does

    session_of(db.duckdb).progress = interrupted
    with pytest.raises(KeyboardInterrupt):
        stpme_db.drop_model(db)
    assert value(db, "SELECT count(*) FROM stpme_models") == 1


def test_errors_are_plain_and_of_the_right_kind(db):
    with pytest.raises(stpme_db.ProgrammingError, match=r"^no model named 'night'"):
        rows(db, "FROM predict_destination(NULL, model := 'night')")
    with pytest.raises(stpme_db.UsageError, match=r"^no method named 'magic'"):
        stpme_db.train_model(db, method="magic")
    with pytest.raises(stpme_db.ProgrammingError, match="sql does not exist"):
        db.execute("FROM sql")  # the name of a variable in the code that runs it
