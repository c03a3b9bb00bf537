"""What the maps and charts share: colours, a blank figure, and the map projection."""

from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa
from bokeh.models import ColumnDataSource, CustomJS, LinearColorMapper, WheelZoomTool
from bokeh.palettes import interp_palette
from bokeh.plotting import figure
from numpy.typing import ArrayLike

from stpme_db.udfs.jit import Floats

INK, MUTED, FAINT, BLUE, ORANGE, GREEN = "#1c2733", "#697686", "#e3e8ee", "#1f5fbf", "#e8710a", "#12805c"
FONT = "system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif"
MERCATOR_RADIUS_M = 6_378_137.0
BUSY_SHARE = 0.9  # of the visits or trips, which a map shows at first
PIXELS = 1100  # along the longer side of the picture of the traces


def script(name: str, **arguments: Any) -> CustomJS:
    return CustomJS(args=arguments, code=files(__package__).joinpath(f"{name}.js").read_text(encoding="utf-8"))


def blank_figure(height: int, **options: Any) -> figure:
    plot = figure(height=height, sizing_mode="stretch_width", outline_line_color=None, **options)
    plot.toolbar.logo = None
    return plot


class Canvas:
    """Web Mercator maps of a model's busiest cells, which stay in one piece across the 180th meridian."""

    def __init__(self, cells: pa.Table, streets: bool, traces: pa.Table | None = None) -> None:
        """`cells` has the bounds and visits of each, busiest first; `traces` has positions, for a backdrop."""
        self._streets, self._middle = streets, cells["min_lon"][0].as_py()
        self.boxes = self.boxes_of(cells)
        self.visits = cells["visits"].to_numpy()
        self.areas_km2 = ((self.boxes["right"] - self.boxes["left"]) / self.stretch(cells["min_lat"]) / 1000) ** 2
        self._picture = self._picture_of(traces) if traces and not streets else None

    def x(self, lon: ArrayLike) -> Floats:
        return np.radians((np.asarray(lon) - self._middle + 180) % 360 - 180 + self._middle) * MERCATOR_RADIUS_M

    def y(self, lat: ArrayLike) -> Floats:
        return np.arcsinh(np.tan(np.radians(np.clip(np.asarray(lat), -85.05, 85.05)))) * MERCATOR_RADIUS_M

    def stretch(self, lat: ArrayLike) -> Floats:
        """Map metres to a metre on the ground."""
        return 1 / np.cos(np.radians(np.clip(np.asarray(lat), -85.05, 85.05)))

    def boxes_of(self, bounds: Any) -> dict[str, Floats]:
        west, east = np.asarray(bounds["min_lon"]), np.asarray(bounds["max_lon"])
        left, bottom, top = self.x(west), self.y(bounds["min_lat"]), self.y(bounds["max_lat"])
        return {"left": left, "right": left + np.radians(east - west) * MERCATOR_RADIUS_M, "bottom": bottom, "top": top}

    def new_map(self, height: int = 560, *, backdrop: bool = True) -> figure:
        """A map with streets if they were asked for, and otherwise the traffic in grey, to find one's way by."""
        plot = blank_figure(height, tools="pan,reset", match_aspect=True, min_border=0, background_fill_color="#f8fafc")
        plot.add_tools(zoom := WheelZoomTool(zoom_on_axis=False, modifiers="ctrl"))
        plot.add_tools("zoom_in", "zoom_out")
        plot.toolbar.active_scroll, plot.axis.visible, plot.grid.visible = zoom, False, False
        if self._streets:
            plot.add_tile("CartoDB Positron", retina=True)
        elif backdrop and self._picture:
            greys = LinearColorMapper(interp_palette(["#f8fafc00", "#8794a6"], 32), low=0, high=31)
            plot.image("image", "x", "y", "dw", "dh", source=self._picture, color_mapper=greys)
        elif backdrop:
            density = np.log(self.visits / self.areas_km2)
            shade = 0.03 + 0.3 * ((density - density.min()) / (np.ptp(density) or 1)) ** 3
            plot.quad(**self.boxes, fill_color=MUTED, fill_alpha=shade, line_color=None)
        return plot

    def frame_the_traffic(self, plot: figure) -> None:
        left, right, bottom, top = self.boxes.values()
        frame_the_busy(plot, (left + right) / 2, (bottom + top) / 2, self.visits)

    def _picture_of(self, traces: pa.Table) -> ColumnDataSource:
        x, y = self.x(traces["lon"]), self.y(traces["lat"])
        edges = np.quantile([x, y], [0.004, 0.996], axis=1).T + np.array([-200.0, 200.0])
        sides = np.ptp(edges, axis=1)
        pixel = max(sides.max() / PIXELS, np.sqrt(sides.prod() / len(x) / 3))  # coarser where fixes are few
        counts, _, _ = np.histogram2d(x, y, np.ceil(sides / pixel).astype(int), edges)
        shades = np.log1p(counts.T) / np.log1p(np.quantile(counts[counts > 0], 0.99))
        image = (31 * np.minimum(shades, 1)).astype(np.uint8, order="C")
        return ColumnDataSource(
            {"image": [image], "x": edges[0, :1], "y": edges[1, :1], "dw": sides[:1], "dh": sides[1:]}
        )


def frame_the_busy(plot: figure, x: Floats, y: Floats, weights: Floats) -> None:
    """Start the map on the places that have most of the weight."""
    tails, margin = [(1 - BUSY_SHARE) / 2, (1 + BUSY_SHARE) / 2], np.array([-100, 100])
    x, y = (np.quantile(values, tails, weights=weights, method="inverted_cdf") + margin for values in (x, y))
    frame(plot, plot.scatter(x, y, alpha=0))


def frame(plot: figure, *renderers: Any) -> None:
    """Start the map on what these draw, and follow them when their data changes."""
    for axis in (plot.x_range, plot.y_range):
        axis.update(renderers=list(renderers), range_padding=0.4)
