"""The same messages to `stpme serve` and to a real PostgreSQL, in orders that drivers seldom use."""

import socket
import struct

import pytest


def message(tag, *parts):
    body = b"".join(part.encode() + b"\0" if isinstance(part, str) else part for part in parts)
    return tag + struct.pack("!i", len(body) + 4) + body


def query(sql):
    return message(b"Q", sql)


def parse(sql, name=""):
    return message(b"P", name, sql, bytes(2))


def bind(*values, statement="", portal="", binary=False):
    fields = [struct.pack("!i", len(value)) + value for value in values]
    return message(b"B", portal, statement, struct.pack("!hh", 0, len(values)), *fields, struct.pack("!hh", 1, binary))


def execute(portal="", most=0):
    return message(b"E", portal, struct.pack("!i", most))


SYNC, DESCRIBE, DESCRIBE_STATEMENT = message(b"S"), message(b"D", b"P", ""), message(b"D", b"S", "")
THREE = "SELECT i::int FROM generate_series(1, 3) i"
EACH_TYPE = """SELECT true, 1::int2, -2, 3::int8, 0.1::real, 0.1::float8, -12.50, 1.5::numeric, 'é'::text,
    '\\x00ff'::bytea, date '1999-12-31', time '08:30:01.5', timestamp '2026-03-01 08:00:00.25',
    interval '1 mon 2 hours', timestamptz '2026-03-01 08:00Z', '00000000-0000-0000-0000-000000000001'::uuid,
    ARRAY[1, NULL], NULL::int"""
EXCHANGES = {
    "an error skips all up to the Sync": [parse("SELECT 1 +"), bind(), execute(), query("SELECT 2"), SYNC, SYNC],
    "a name is taken": [parse("SELECT 1", "a"), parse("SELECT 2", "a"), SYNC, bind(statement="a"), execute(), SYNC],
    "a failed Parse drops the last": [parse("SELECT 1"), SYNC, parse("SELECT 1 +"), SYNC, bind(), SYNC],
    "a Query drops it too": [parse("SELECT 1"), SYNC, query("SELECT 2"), bind(), SYNC],
    "a portal in pieces": [parse(THREE), bind(), execute(most=2), execute(most=1), execute(most=1), execute(), SYNC],
    "a Sync ends a portal": [parse(THREE), bind(portal="p"), execute("p", 1), SYNC, execute("p"), SYNC],
    "but not after BEGIN": [query("BEGIN"), parse(THREE), bind(portal="p"), execute("p", 1), SYNC, execute("p"), SYNC],
    "nothing": [parse(""), bind(), DESCRIBE, execute(), SYNC, query(""), query(";")],
    "describing": [parse("SELECT $1::int + 1 AS n"), DESCRIBE_STATEMENT, bind(b"1"), DESCRIBE, execute(), SYNC],
    "a missing value": [parse("SELECT $1::int"), bind(), SYNC],
    "closing what is not there": [message(b"C", b"S", "a"), message(b"C", b"P", "a"), SYNC],
    "a failed transaction": [parse(THREE, "a"), SYNC, query("BEGIN; TABLE nowhere"), bind(statement="a"), SYNC],
    "a failed script is undone": [query("SET timezone = 'Asia/Tokyo'; SELECT * FROM nowhere"), query("SHOW timezone")],
    "each type as text": [parse(EACH_TYPE), bind(), execute(), bind(), execute(), SYNC],
    "each type in binary": [parse(EACH_TYPE), bind(binary=True), execute(), bind(binary=True), execute(), SYNC],
}


def replies(con, messages):
    """Up to the result of a last query. Of an error, only its code; of a description, only its length."""
    with socket.socket(fileno=socket.dup(con.fileno())) as wire, wire.makefile("rb") as stream:
        wire.settimeout(10)
        wire.sendall(b"".join(messages) + query("ROLLBACK; SELECT 'the end'"))
        while True:
            tag, length = struct.unpack("!ci", stream.read(5))
            body = stream.read(length - 4)
            if body.endswith(b"the end"):
                return
            if tag in b"ET":
                yield tag, body.partition(b"\0C")[2][:5] if tag == b"E" else body[:2]
            elif tag != b"N":
                yield tag, body.replace(b"SHOW", b"SELECT 1")


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_the_same_replies(both, exchange):
    ours, theirs = (list(replies(con, EXCHANGES[exchange])) for con in both)
    assert ours == theirs


def test_a_newer_protocol_and_its_extensions_are_declined(server):
    startup = message(b"", struct.pack("!hh", 3, 2), "user", "stpme", "_pq_.new", "on", "")
    with socket.create_connection(("127.0.0.1", server.port), timeout=10) as wire, wire.makefile("rb") as stream:
        wire.sendall(message(b"", struct.pack("!hh", 1234, 5680)))  # GSS encryption
        assert stream.read(1) == b"N"
        wire.sendall(startup)
        expected = message(b"v", struct.pack("!hhi", 3, 0, 1), "_pq_.new") + b"R"
        assert stream.read(len(expected)) == expected
