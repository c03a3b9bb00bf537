"""The compile cache never fails a query and never serves old code. Each run is a new process."""

import os
import re
import subprocess
import sys
from typing import NamedTuple

import pytest

from stpme_db.udfs.jit.cache import UDFS, source_folders

CALLEE = """
from stpme_db.udfs.jit import inner_kernel

@inner_kernel
def step():
    return {step}
"""
CALLER = """
from callee import step
from stpme_db.udfs.jit import kernel

@kernel
def add_step(number):
    return number + step()
"""
RUN = "from caller import add_step; print(add_step(40), sum(add_step.stats.cache_hits.values()))"
# Any write past a file's first 100 bytes fails, as on a full disk.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); "


class Run(NamedTuple):
    answer: int
    was_cached: bool


@pytest.fixture
def package(tmp_path):
    """A folder with a kernel that calls one in another file."""
    (tmp_path / "package").mkdir()
    (tmp_path / "package" / "callee.py").write_text(CALLEE.format(step=1))
    (tmp_path / "package" / "caller.py").write_text(CALLER)
    return tmp_path / "package"


def run(package, first=""):
    """Call the kernel as a user whose home is the folder `home` beside the package."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(package.parent / "home")
    command = [sys.executable, "-B", "-c", first + RUN]
    done = subprocess.run(command, cwd=package, env=environment, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    answer, hits = map(int, done.stdout.split())
    return Run(answer, was_cached=hits == 1)


def cache_files(package):
    return [file for file in package.parent.rglob("add_step*") if file.is_file()]


@pytest.mark.parametrize(
    "damaged",
    [lambda _: b"", lambda whole: whole[: len(whole) // 2], lambda whole: whole[:500] + bytes(500) + whole[1000:]],
    ids=["empty", "truncated", "partly zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(package, damaged):
    assert run(package) == Run(41, was_cached=False)
    (file,) = cache_files(package)
    file.write_bytes(damaged(file.read_bytes()))
    assert run(package) == Run(41, was_cached=False)
    assert run(package) == Run(41, was_cached=True)


def test_a_failed_write_is_no_error_and_leaves_no_file(package):
    assert run(package, first=FULL_DISK) == Run(41, was_cached=False)
    assert cache_files(package) == []


@pytest.mark.parametrize("home_is_writable", [True, False])
def test_an_edited_callee_is_compiled_again(package, home_is_writable):
    if not home_is_writable:
        (package.parent / "home").touch()  # permissions would not stop root, but a file in the folder's place does
    assert [run(package), run(package)] == [Run(41, was_cached=False), Run(41, was_cached=True)]
    (package / "callee.py").write_text(CALLEE.format(step=2))
    assert run(package) == Run(42, was_cached=False)


def test_a_kernel_compiles_where_no_folder_is_writable(package):
    (package.parent / "home").touch()
    (package / "__pycache__").touch()
    assert run(package) == Run(41, was_cached=False)
    assert cache_files(package) == []


def test_kernels_import_only_from_the_folders_that_their_cache_watches():
    imports = [
        (file, UDFS.joinpath(*module.split(".")[2:]))
        for file in UDFS.rglob("*.py")
        for module in re.findall(r"(?m)^from (stpme_db\.udfs[\w.]*) import", file.read_text(encoding="utf-8"))
    ]
    assert imports
    for file, imported in imports:
        assert (imported if imported.is_dir() else imported.parent) in source_folders(file.parent), file
