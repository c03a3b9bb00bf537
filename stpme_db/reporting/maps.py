"""The report's maps of a whole model: cells, flows and road speeds."""

import numpy as np
import pyarrow as pa
from bokeh.layouts import column, row
from bokeh.models import (
    ColorBar,
    Column,
    ColumnDataSource,
    CustomJSTickFormatter,
    HoverTool,
    LinearColorMapper,
    LogColorMapper,
    NumeralTickFormatter,
    RadioButtonGroup,
    Slider,
)
from bokeh.palettes import Blues256, RdYlBu11, Viridis256
from bokeh.plotting import figure

from stpme_db.reporting.canvas import BLUE, FONT, MUTED, Canvas, frame_the_busy, script
from stpme_db.reporting.contents import ROAD_HOURS


def timeslot_names(per_day: int) -> list[str]:
    edges = ["{:02}:{:02}".format(*divmod(1440 * slot // max(per_day, 1), 60)) for slot in range(per_day + 1)]
    return [
        f"{days} {edges[slot]} to {edges[slot + 1]}" for days in ("weekdays", "weekends") for slot in range(per_day)
    ]


def cell_map(canvas: Canvas, cells: pa.Table, timeslots: int) -> Column:
    entropy, density = cells["entropy"].to_numpy(), canvas.visits / canvas.areas_km2
    by_timeslot = cells["visits_by_timeslot"].combine_chunks().flatten().to_numpy().astype(np.int32)
    counts = {"visits": canvas.visits, "users": cells["users"].to_numpy(), "entropy": entropy}
    source = ColumnDataSource(canvas.boxes | counts | {"density": density, "km2": canvas.areas_km2}, name="grid")
    plot, style = canvas.new_map(backdrop=False), {"line_color": "white", "line_width": 0.3, "fill_alpha": 0.85}
    scales = {
        "density": LogColorMapper(Blues256[:225][::-1], low=density.max() / 3000, high=density.max()),
        "entropy": LinearColorMapper(Viridis256[::-1], low=entropy.min(), high=entropy.max() + 1e-9),
    }
    layers = []
    for (name, scale), title in zip(scales.items(), ["visits a km²", "location entropy, nats"], strict=True):
        fill = {"field": name, "transform": scale}
        quads = plot.quad("left", "right", "top", "bottom", source=source, fill_color=fill, **style)
        layers.append([quads, _colour_bar(plot, scale, title)])
    for part in layers[1]:
        part.visible = False
    tips = [("visits", "@visits{0,0}"), ("users, at any time", "@users{0,0}"), ("entropy", "@entropy{0.00}")]
    plot.add_tools(HoverTool(renderers=[quads for quads, _ in layers], tooltips=tips, visible=False))
    canvas.frame_the_traffic(plot)

    names = ["all hours", *timeslot_names(timeslots)]
    colour = RadioButtonGroup(labels=["Visits", "Entropy"], active=0, name="colour")
    slot = Slider(title="Timeslot", start=0, end=max(len(names) - 1, 1), value=0, step=1, name="timeslot")
    slot.format = CustomJSTickFormatter(args={"names": names}, code="return names[tick]")
    slot.update(sizing_mode="stretch_width", visible=timeslots > 0)
    redraw = script(
        "cell_map", source=source, layers=layers, colour=colour, slot=slot, scale=scales["density"],
        totals=canvas.visits.astype(np.int32), by_timeslot=by_timeslot,
    )  # fmt: skip
    colour.js_on_change("active", redraw)
    slot.js_on_change("value", redraw)
    return column(row(colour, slot, sizing_mode="stretch_width", spacing=20), plot, sizing_mode="stretch_width")


def flow_map(canvas: Canvas, flows: pa.Table) -> figure:
    """Each flow is a curved wedge, wide at its origin and pointed at its destination."""
    start, end = (canvas.x(flows[f"{at}_lon"]) + 1j * canvas.y(flows[f"{at}_lat"]) for at in ("from", "to"))
    trips, along, chord = flows["trips"].to_numpy(), np.linspace(0, 1, 24), (end - start)[:, None]
    spine = start[:, None] + chord * (along - 0.5j * along * (1 - along))
    ends = np.append(start, end)
    half_width = 1j * chord / abs(chord) * (1 - along) * np.median(abs(chord)) / 22 * trips[:, None] / trips.max()
    outlines = np.hstack([spine + half_width, (spine - half_width)[:, ::-1]])
    shapes = {"xs": list(outlines.real.copy()), "ys": list(outlines.imag.copy())}
    source = ColumnDataSource(shapes | {"trips": trips, "minutes": flows["minutes"].to_numpy()})
    plot = canvas.new_map()
    wedges = plot.patches("xs", "ys", source=source, color=BLUE, line_color=None, fill_alpha=0.6, hover_fill_alpha=1)
    tips = [("trips", "@trips{0,0}"), ("mean minutes", "@minutes{0}")]
    plot.add_tools(HoverTool(renderers=[wedges], tooltips=tips, visible=False))
    frame_the_busy(plot, ends.real, ends.imag, np.tile(trips, 2))
    return plot


def road_map(canvas: Canvas, pieces: pa.Table) -> Column:
    kmh = pieces["kmh"].combine_chunks().flatten().to_numpy().reshape(-1, len(ROAD_HOURS)).T.copy()
    ends = {f"x{i}": canvas.x(pieces[f"{at}_lon"]) for i, at in enumerate(["from", "to"])}
    ends |= {f"y{i}": canvas.y(pieces[f"{at}_lat"]) for i, at in enumerate(["from", "to"])}
    shapes = ends | {"width": np.clip(kmh[0] / max(np.median(kmh[0]), 1) * 0.7, 0.5, 2.5)}
    source = ColumnDataSource(
        {name: of.astype(np.float32) for name, of in shapes.items()} | {"kmh": kmh[1]}, name="roads"
    )
    low, high = np.quantile(kmh, [0.02, 0.98])
    scale = LogColorMapper(RdYlBu11[:5:-1] + RdYlBu11[3::-1], low=0.8 * max(low, 1), high=high + 1)
    plot, colour = canvas.new_map(backdrop=False), {"field": "kmh", "transform": scale}
    plot.segment("x0", "y0", "x1", "y1", source=source, line_color=colour, line_width="width")
    canvas.frame_the_traffic(plot)
    _colour_bar(plot, scale, "km/h")
    hour = RadioButtonGroup(labels=[f"{hour:02}:00" for hour in ROAD_HOURS], active=1, name="hour")
    hour.js_on_change("active", script("road_map", source=source, speeds=list(kmh)))
    return column(hour, plot, sizing_mode="stretch_width")


def _colour_bar(plot: figure, scale: LinearColorMapper | LogColorMapper, title: str) -> ColorBar:
    text = {
        f"{part}_text_{name}": value
        for part in ("title", "major_label")
        for name, value in [("font", FONT), ("color", MUTED)]
    }
    bar = ColorBar(color_mapper=scale, title=title, title_text_font_style="normal", width=10, **text)
    bar.formatter = NumeralTickFormatter(format="0,0.[0]")
    plot.add_layout(bar, "right")
    return bar
