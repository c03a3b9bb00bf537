"""The report's charts."""

from itertools import cycle, groupby
from typing import Any

from bokeh.models import HoverTool, NumeralTickFormatter
from bokeh.plotting import figure

from stpme_db.reporting.canvas import BLUE, FAINT, FONT, GREEN, INK, MUTED, ORANGE, blank_figure

Row = dict[str, Any]

RIVAL_COLOURS = (ORANGE, GREEN, "#8e5bb5", "#b5485b")


def error_chart(figures: list[Row], own_method: str, error: str, label: str) -> figure:
    """One of evaluate_model's errors by completed share, for each method, nearest neighbours and the last fix."""
    plot, colours = _chart("share of the trip completed", label, x_range=(0.05, 0.95)), cycle(RIVAL_COLOURS)
    cuts = sorted((row for row in figures if row["share"] is not None), key=lambda row: row["method"] != own_method)
    for method, group in groupby(cuts, lambda row: row["method"]):
        rows = list(group)
        shares, is_own = [row["share"] for row in rows], method == own_method
        _series(
            plot, method, shares, [row[error] for row in rows], BLUE if is_own else next(colours), 3 if is_own else 1.5
        )
    if None not in (neighbours := [row[f"neighbours_{error}"] for row in rows]):
        _series(plot, "nearest neighbours", shares, neighbours, INK, 1.5, "dotted")
    _series(plot, "the last fix", shares, [row[f"last_fix_{error}"] for row in rows], MUTED, 1.5, "dashed")
    plot.xaxis[0].update(formatter=NumeralTickFormatter(format="0%"), ticker=shares)
    plot.y_range.update(start=0)
    return plot


def calibration_chart(bins: list[Row]) -> figure:
    plot = _chart(
        "probability given to the first cell", "how often the trip ended there", x_range=(0, 1), y_range=(0, 1)
    )
    plot.line([0, 1], [0, 1], color=MUTED, line_dash="dashed")
    most = max(row["queries"] for row in bins)
    sizes = [5 + 17 * (row["queries"] / most) ** 0.5 for row in bins]
    said, came = [row["probability"] for row in bins], [row["came_true"] for row in bins]
    plot.scatter(said, came, size=sizes, color=BLUE, fill_alpha=0.75, line_color="white", name="bins")
    plot.axis.formatter = NumeralTickFormatter(format="0%")
    return plot


def entropy_chart(entropies: list[Row], timeslots: int, entropy: str, label: str) -> figure:
    plot = _chart("hour of the day", label, x_range=(0, 24))
    for is_weekend, group in groupby(entropies, lambda row: row["timeslot"] >= timeslots):
        rows, (name, colour) = list(group), ("weekends", ORANGE) if is_weekend else ("weekdays", BLUE)
        hours = [(row["timeslot"] % timeslots + 0.5) * 24 / timeslots for row in rows]
        _series(plot, name, hours, [row[entropy] for row in rows], colour, 2)
    plot.xaxis.ticker = list(range(0, 25, 4))
    plot.legend.location = "bottom_right"
    return plot


def _chart(x_label: str, y_label: str, **ranges: Any) -> figure:
    plot = blank_figure(320, x_axis_label=x_label, y_axis_label=y_label, tools="", toolbar_location=None, **ranges)
    for axis in plot.axis:
        axis.update(axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None)
        axis.update(axis_label_text_font=FONT, axis_label_text_font_style="normal", axis_label_text_color=MUTED)
        axis.update(major_label_text_font=FONT, major_label_text_color=MUTED)
    plot.grid.grid_line_color = FAINT
    return plot


def _series(
    plot: figure, name: str, x: list[float], y: list[float], colour: str, width: float, dash: str = "solid"
) -> None:
    plot.line(x, y, color=colour, line_width=width, line_dash=dash, legend_label=name)
    dots = plot.scatter(x, y, color=colour, size=4 + width)
    plot.add_tools(HoverTool(renderers=[dots], tooltips=[(name, "@y{0,0.[00]}")]))
    plot.legend[0].update(label_text_font=FONT, label_text_color=INK, border_line_color=None, spacing=0)
