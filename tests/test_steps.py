"""Every step under sql/ uses just what it declares and is called, and a job refuses a wrong call."""

import ast
import logging
import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import stpme_db
from stpme_db.engine.job import Job
from stpme_db.engine.steps import SQL_FOLDER, SqlFile, Step, Table

FILES = [path.relative_to(SQL_FOLDER).with_suffix("").as_posix() for path in sorted(SQL_FOLDER.rglob("*.sql"))]
STEPS = [step for file in FILES for step in SqlFile(file)]

DOUBLED = Step(
    "example",
    "doubled",
    "One row for each number over a limit.",
    "CREATE TEMP TABLE doubled AS SELECT 2 * numbers.n AS n, 'FROM numbers' AS numbers FROM numbers WHERE n > $limit;",
    reads=("numbers",),
    parameters=("limit",),
    makes="doubled",
)


def tables_in(sql):
    """The names of the tables that statements use, without their own CTEs and the macros that they create."""
    names = set()
    for statement in duckdb.extract_statements(sql):
        try:
            tree = sqlglot.parse_one(statement.query, "duckdb")
        except sqlglot.ParseError:
            tree = exp.Command()
        if tree.find(exp.Command):
            names |= tables_among_tokens(statement.query)
        elif not isinstance(tree, exp.Comment):
            tables = [table for table in tree.find_all(exp.Table) if not table.find_ancestor(exp.UserDefinedFunction)]
            own = {cte.alias for cte in tree.find_all(exp.CTE)}
            names |= {table.name for table in tables if isinstance(table.this, exp.Identifier)} - own
    return names


def tables_among_tokens(sql):
    """For the few statements that sqlglot cannot parse."""
    starts = [start for start, _ in duckdb.tokenize(sql)]
    words = [re.match(r"\w+|.", sql.encode()[start:].decode())[0] for start in starts] + [";", ";"]
    triples = list(zip(words, words[1:], words[2:], strict=False))
    own = {name for name, word, after in triples if (word, after) in {("AS", "("), ("AS", "MATERIALIZED")}}
    found = {
        name
        for word, name, after in triples
        if word in {"FROM", "JOIN", "INTO", "UPDATE", "TABLE", "VIEW"} and name.islower() and after != "("
    }
    made = {name for word, name, _ in triples if word in {"TABLE", "VIEW"}}
    return found - (own - made)


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_a_step_uses_just_what_it_declares(step):
    declared = {*step.reads, *step.changes, step.makes, step.defines} - {None}
    renamed = step.sql_on({name: Table(f"passed_{name}") for name in declared})
    assert tables_in(renamed) == {f"passed_{name}" for name in declared}
    statements = duckdb.extract_statements(step.sql)
    assert {name for statement in statements for name in statement.named_parameters} == set(step.parameters)
    assert step.comment


@pytest.mark.parametrize("step", STEPS, ids=str)
def test_a_step_writes_only_to_what_it_declares(step):
    code = re.sub(r"--.*", "", step.sql)
    changed = re.findall(r"(?:INSERT (?:OR \w+ )?INTO|MERGE INTO|DELETE FROM|UPDATE|ALTER TABLE) ([a-z_]\w*)", code)
    created = re.findall(r"CREATE (?:OR REPLACE )?(?:TEMP )?(?:TABLE|VIEW) (?:IF NOT EXISTS )?(\w+)", code)
    assert {*changed, *created} <= {*step.changes, step.makes, step.defines}


def test_every_step_is_called():
    used = set()
    for module in Path(stpme_db.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(module.read_text(encoding="utf-8"))))
        used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not [str(step) for step in STEPS if step.name not in used and not step.defines]


@pytest.fixture
def job():
    with duckdb.connect() as con, Job(con, "memory") as job:
        yield job


def test_each_call_makes_a_table_of_its_own(job):
    numbers = job.view_of(pa.table({"n": [1, 2, 3]}))
    once = job.make(DOUBLED, numbers=numbers, limit=1)
    twice = job.make(DOUBLED, numbers=once, limit=4)
    assert job.con.table(once.name).fetchall() == [(4, "FROM numbers"), (6, "FROM numbers")]
    assert job.con.table(twice.name).fetchall() == [(12, "FROM numbers")]


@pytest.mark.parametrize(
    "arguments",
    [
        {"limit": 1},
        {"numbers": Table("t")},
        {"numbers": Table("t"), "limit": 1, "model": "default"},
        {"numbers": "t", "limit": 1},
        {"numbers": Table("t"), "limit": Table("t")},
    ],
)
def test_a_wrong_call_is_refused(job, arguments):
    with pytest.raises(TypeError, match=r"example\.sql: doubled takes"):
        job.make(DOUBLED, **arguments)


def test_the_log_has_each_step_and_none_of_its_values(job, caplog):
    with caplog.at_level(logging.DEBUG, "stpme_db.steps"):
        job.make(DOUBLED, numbers=job.view_of(pa.table({"n": [1, 98766]})), limit=98765)
    assert re.fullmatch(r"example\.sql: doubled: 1 rows in [\d.]+ ms", caplog.messages[-1])
    assert "9876" not in caplog.text
