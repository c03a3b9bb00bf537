"""Every example in the README and the docs runs, in the folder that docs/walkthrough.md describes."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from command_line import stpme
from trips import rows

import stpme_db

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?ms)^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```")


def examples(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, code) for excuse, language, code in found if not excuse and language in ("sql", "python", "sh")]


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [words[1:] for line in lines if (words := shlex.split(line, comments=True))[:1] == ["stpme"]]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    (folder / "logs").mkdir()
    setup = BLOCK.search((ROOT / "docs/walkthrough.md").read_text(encoding="utf-8"))[3]
    for command in commands(setup):
        result = stpme(*command, cwd=folder)
        assert result.returncode == 0, result.stderr
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, demo_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(demo_folder, tmp_path / "folder"))
    names = {"stpme_db": stpme_db}

    def close_connections():
        for name in [name for name, value in names.items() if hasattr(value, "rollback") and hasattr(value, "cursor")]:
            names.pop(name).close()

    for language, code in examples(page):
        if language == "sh":
            close_connections()
            for command in commands(code):
                result = stpme(*command)
                assert result.returncode == 0, (command, result.stderr)
            continue
        con = names["con"] = names.get("con") or stpme_db.connect("city.duckdb")
        if language == "python":
            exec(code, names)
        else:
            for statement in con.duckdb.extract_statements(code):
                result = con.execute(statement.query)
                assert result.description is None or result.fetchall(), f"no rows from {statement.query}"
    close_connections()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tests_and_scripts_that_a_page_names_exist(page):
    paths = re.findall(r"(?<![\w/])(?:tests|benchmarks|\.ci)/[\w/.]*\w", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_reference_is_current():
    maker = runpy.run_path(str(ROOT / "docs/make_reference.py"))
    assert maker["FILE"].read_text(encoding="utf-8") == maker["reference"](), "run python docs/make_reference.py"


def test_the_catalog_explains_every_public_function_and_table(demo_folder):
    with stpme_db.connect(demo_folder / "city.duckdb", read_only=True) as con:
        described = rows(
            con,
            """SELECT function_name, comment FROM duckdb_functions()
               WHERE NOT internal AND function_name NOT LIKE 'stpme%'
               UNION ALL SELECT table_name, comment FROM duckdb_tables() WHERE table_name LIKE 'stpme%'
               UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE view_name LIKE 'stpme%'""",
        )
    assert len(described) > 30
    assert [name for name, comment in described if not comment] == []
