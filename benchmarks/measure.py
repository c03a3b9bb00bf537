"""What the benchmarks share: clocks, child processes and the table of results."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

SHARED = Path(__file__).resolve().parents[2] / "shared"
STPME = [sys.executable, "-m", "stpme_db"]


def least_seconds(work: Callable[[], object], runs: int = 3) -> float:
    """The least wall-clock time of some runs, which is the one that other work on the machine disturbed least."""
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def run_child(*command: object) -> tuple[float, float]:
    """Run a command, and return its seconds and its peak memory in GB."""
    began = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert child.stderr
    messages = child.stderr.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed:\n{messages}")
    return time.perf_counter() - began, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, for pasting into docs/."""
    table = Table(*columns, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(f"{cell:.3g}" if isinstance(cell, float) and cell < 1000 else _text(cell) for cell in row))
    Console(width=200, markup=False).print(table)


def _text(cell: object) -> str:
    return f"{cell:,.0f}" if isinstance(cell, int | float) else str(cell)
