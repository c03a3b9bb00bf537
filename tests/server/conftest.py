import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from server.served import served

import stpme_db

TABLES = """
CREATE TABLE live AS SELECT trip_id, object_id, trip_prefix(traj, 0.5) AS traj FROM trips ORDER BY trip_id LIMIT 50;
CALL train_model('trips', method := 'stpme');

CREATE TABLE kinds (
    flag BOOLEAN NOT NULL, small SMALLINT, whole INTEGER, big BIGINT, single FLOAT, double DOUBLE, exact DECIMAL(9, 2),
    words VARCHAR, bytes BLOB, day DATE, clock TIME, wall TIMESTAMP, instant TIMESTAMPTZ, span INTERVAL, id UUID,
    document JSON, numbers BIGINT[], texts VARCHAR[], point STRUCT(x INTEGER, y VARCHAR), shape GEOMETRY
);
COMMENT ON TABLE kinds IS 'One of each.';
COMMENT ON COLUMN kinds.big IS 'Past 2^53.';
INSERT INTO kinds VALUES (
    true, -2, 3, 9007199254740993, 0.5, 0.1, 12.50, 'São "Paulo"', '\\x00\\xFF', '1999-12-31', '08:30:01.5',
    '2026-03-01 08:00:00.25', '2026-03-01 08:00:00+00', '2 days 03:00:00', '00000000-0000-0000-0000-000000000001',
    '{"a": [1]}', [1, NULL], ['a,b', 'NULL', ''], {'x': 1, 'y': 'z'}, 'POINT (1 2)'
);
INSERT INTO kinds (flag) VALUES (false);

CREATE SCHEMA "other place";
CREATE VIEW "other place"."Odd; ""name" AS SELECT 1 AS "One";
"""


@pytest.fixture(scope="session")
def city_file(tmp_path_factory, city_trips):
    path = tmp_path_factory.mktemp("original") / "city.duckdb"
    with stpme_db.connect(path) as con:
        con.duckdb.from_arrow(city_trips).create("trips")
        con.execute(TABLES)
    return path


@pytest.fixture
def db(city_file, tmp_path):
    """A copy of the city for one test."""
    return shutil.copy(city_file, tmp_path / "city.duckdb")


@pytest.fixture(scope="session")
def server(city_file, tmp_path_factory):
    with served(shutil.copy(city_file, tmp_path_factory.mktemp("served") / "city.duckdb")) as server:
        yield server


@pytest.fixture
def pg(server):
    with server.connect() as con:
        yield con


@pytest.fixture(scope="session")
def postgresql():
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not programs:
        pytest.skip("needs PostgreSQL")
    programs = Path(programs).parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", folder, *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--locale=C", "--encoding=UTF8")
        run("pg_ctl", "start", "-o", f"-p {port} -h 127.0.0.1 -k ''")
        try:
            yield {"host": "127.0.0.1", "port": port, "user": "postgres"}
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def both(server, postgresql):
    options = {"autocommit": True, "options": "-c TimeZone=America/Los_Angeles"}  # a zone with summer time
    with server.connect(**options) as ours, psycopg.connect(**postgresql, **options) as theirs:
        yield ours, theirs
