"""Putting maps and charts on one page that needs no network."""

from html import escape
from typing import Any

import jinja2
import pyarrow as pa
from bokeh.embed import components, file_html
from bokeh.layouts import column
from bokeh.resources import Resources

from stpme_db.reporting import charts, maps
from stpme_db.reporting.canvas import Canvas
from stpme_db.reporting.contents import Contents, Row
from stpme_db.reporting.trip_map import trip_explorer, trip_map

BOKEH = Resources("inline", components=["bokeh", "bokeh-widgets"], log_level="warn")


def report_page(contents: Contents, streets: bool) -> str:
    header, canvas = contents.header, Canvas(contents.cells, streets, contents.traces)
    timeslots = header.settings["timeslots"]
    overall = next((row for row in contents.figures if (row["method"], row["share"]) == (header.method, None)), None)
    parts: dict[str, Any] = {"cells": maps.cell_map(canvas, contents.cells, timeslots)}
    if len(contents.flows):
        parts["flows"] = maps.flow_map(canvas, contents.flows)
    if contents.roads:
        parts["roads"] = maps.road_map(canvas, contents.roads)
    if timeslots:
        parts["trip_entropy"] = charts.entropy_chart(contents.entropies, timeslots, "trip_entropy", "L-Z entropy, bits")
        parts["time_entropy"] = charts.entropy_chart(
            contents.entropies, timeslots, "time_entropy", "time entropy, nats"
        )
    if overall:
        parts["trips"] = trip_explorer(canvas, contents.moments, header.timezone)
        parts["miss"] = charts.error_chart(contents.figures, header.method, "mean_miss_km", "mean miss, km")
        parts["time"] = charts.error_chart(contents.figures, header.method, "time_error_s", "mean time error, s")
        if overall["calibration"]:
            parts["calibration"] = charts.calibration_chart(overall["calibration"])
    script, placed = components(parts)
    template = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True).get_template(
        "page.html"
    )
    return template.render(
        header=header,
        **contents.overview,
        overall=overall,
        streets=streets,
        parts=placed,
        scripts=BOKEH.render_js() + script,
    )


class Drawing:
    """A map of one trajectory and its prediction, which a notebook shows. `html` is the same as a whole page."""

    def __init__(self, moment: Row, streets: bool) -> None:
        canvas = Canvas(pa.Table.from_pylist(moment["cells"]), streets)
        plot, _, caption = trip_map(canvas, moment, moment["timezone"])
        self.html = file_html(column(caption, plot, sizing_mode="stretch_width"), "inline", "Where this trip will end")

    def _repr_html_(self) -> str:
        return f'<iframe srcdoc="{escape(self.html)}" style="width: 100%; height: 620px; border: 0"></iframe>'
