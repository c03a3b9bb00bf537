import json
import lzma
import shutil
import tarfile
from pathlib import Path

import duckdb
import pytest

import stpme_db

FORMATS = sorted(Path(__file__).parent.glob("format_*"))


@pytest.fixture(scope="session", params=FORMATS, ids=lambda folder: folder.name)
def format_folder(request):
    return request.param


@pytest.fixture(scope="session")
def record(format_folder):
    """What the release that made the database loaded, stored and answered."""
    return json.loads(lzma.decompress((format_folder / "record.json.xz").read_bytes()))


@pytest.fixture(scope="session")
def unpacked(format_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp(format_folder.name)
    with tarfile.open(format_folder / "files.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def files(unpacked, tmp_path, monkeypatch):
    """The current folder, with a copy of fleet.duckdb, trips_only.duckdb, and the logs that both were loaded from."""
    shutil.copytree(unpacked, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def stored(files):
    with stpme_db.connect("fleet.duckdb") as con:
        yield con.duckdb


@pytest.fixture(params=["fleet.duckdb", "trips_only.duckdb"])
def database(request, files, record):
    """Each of the two, as if its logs had been loaded from the current folder: a file is stored by its full path."""
    with duckdb.connect(request.param) as con:
        for table in ("stpme_loaded_files", "stpme_rejected_fixes", *record["loads"]):
            con.execute(f"UPDATE {table} SET file = ? || parse_filename(file)", [f"{files.resolve()}/logs/"])
    return request.param
