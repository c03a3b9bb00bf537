"""Draws the results of paper.py as the paper's Figures 4 to 8."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

STYLE = {"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9, "lines.marker": "o", "lines.markersize": 3}
GUIDE = {"color": "grey", "linestyle": "--", "marker": ""}


def draw(folder: Path, entropies: list, swept: dict, uniform: dict, methods: dict, scan_us: float) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context(STYLE):
        _entropy_by_period(folder / "figure4.svg", entropies)
        _grids(folder / "figure5.svg", {"SIGP": swept["stpme"], "uniform": uniform})
        _time(folder / "figure6.svg", swept, scan_us)
        _accuracy(folder / "figure7.svg", swept)
        _by_share(folder / "figure8.svg", methods)


@contextmanager
def _panels(path: Path, across: str, *titles: str, scale: str = "linear") -> Iterator[list[Axes]]:
    figure = Figure(figsize=(3.3 * len(titles) + 1, 2.7), layout="constrained")
    panels = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for panel, title in zip(panels, titles, strict=True):
        panel.set(title=title, xlabel=across, xscale=scale)
        panel.spines[["top", "right"]].set_visible(False)
    yield panels
    for panel in panels:
        if panel.get_yscale() == "linear":
            panel.set_ylim(0, 1.05 * panel.get_ylim()[1])
        if panel.get_title().endswith(("ccuracy", "Coverage")):
            panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    labelled = max((panel.get_legend_handles_labels() for panel in panels), key=lambda pair: len(pair[0]))
    figure.legend(*labelled, loc="outside right center", frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def _entropy_by_period(path: Path, entropies: list) -> None:
    with _panels(path, "hour at which the period starts", "Mean L-Z entropy", "Its standard deviation") as panels:
        for weekend, label in enumerate(["weekdays", "weekend"]):
            _, hours, *curves = zip(*(row for row in entropies if row[0] == weekend), strict=True)
            for panel, curve in zip(panels, curves, strict=False):
                panel.plot(hours, curve, label=label)
                panel.set_xticks(hours)


def _against_cells(panel: Axes, lines: dict, figure: str) -> None:
    for label, runs in lines.items():
        panel.plot(*zip(*((run["state_cells"], run[figure]) for run in runs.values()), strict=True), label=label)


def _grids(path: Path, grids: dict) -> None:
    with _panels(path, "state cells", "Next-cell accuracy", "Mean miss, km", scale="log") as (accuracy, miss):
        _against_cells(accuracy, grids, "next_cell_accuracy")
        _against_cells(miss, grids, "mean_miss_km")


def _time(path: Path, swept: dict, scan_us: float) -> None:
    with _panels(path, "state cells", "Time for a prediction, µs", scale="log") as (time,):
        _against_cells(time, swept, "predict_us")
        time.axhline(scan_us, label="matching by a scan", **GUIDE)
        time.set_yscale("log")


def _accuracy(path: Path, swept: dict) -> None:
    with _panels(path, "state cells", "Destination accuracy", "Next-cell accuracy", scale="log") as (end, next_cell):
        _against_cells(end, swept, "cell_accuracy")
        end.axhline(next(iter(swept["stpme"].values()))["last_fix_cell_accuracy"], label="the last fix", **GUIDE)
        _against_cells(next_cell, {method: swept[method] for method in ("stpme", "markov2")}, "next_cell_accuracy")


def _by_share(path: Path, methods: dict) -> None:
    with _panels(path, "% of the trip completed", "Coverage", "Mean miss, km") as panels:
        shares = [100 * row["share"] for row in methods["stpme"]["by_share"]]
        for panel, figure in zip(panels, ["coverage", "mean_miss_km"], strict=True):
            panel.set_xticks(shares)
            for method, run in methods.items():
                panel.plot(shares, [row[figure] for row in run["by_share"]], label=method)
        last_fix = [row["last_fix_mean_miss_km"] for row in methods["stpme"]["by_share"]]
        panels[1].plot(shares, last_fix, label="the last fix", **GUIDE)
