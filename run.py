"""Run stpme_db from a fresh clone, with nothing but Python installed.

    python run.py demo    or any other arguments of the `stpme` command
    python run.py test    the tests; further arguments go to pytest

It installs the clone into .venv the first time, and again when pyproject.toml changes.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

CLONE = Path(__file__).resolve().parent
PYTHON = CLONE / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PYTEST = ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile"]


def install(extras: str) -> None:
    project, installed = (CLONE / "pyproject.toml").read_bytes(), CLONE / ".venv" / f"installed{extras}"
    if not PYTHON.exists():
        venv.create(CLONE / ".venv", with_pip=True)
    if not installed.exists() or installed.read_bytes() != project:
        print("Installing into .venv...", file=sys.stderr)
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"], cwd=CLONE, check=True)
        installed.write_bytes(project)


if __name__ == "__main__":
    testing = sys.argv[1:2] == ["test"]
    install("[test]" if testing else "[report]")
    arguments = [*PYTEST, *sys.argv[2:]] if testing else ["stpme_db", *sys.argv[1:]]
    sys.exit(subprocess.call([PYTHON, "-m", *arguments], cwd=CLONE if testing else None))
